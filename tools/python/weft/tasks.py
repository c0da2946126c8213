"""What the weft command does: tasks take a model and your files, and choose the rest."""

from weft._native.tasks import *  # noqa: F403
