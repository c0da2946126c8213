"""Trains and runs neural networks on CPUs.

The names are those of weft's C++. A struct of options there is keyword arguments here, an
enumerator is its name, and a Tensor is a NumPy array.
"""

import weft.tasks  # noqa: F401
from weft._native import *  # noqa: F403
from weft._native import __version__ as __version__
from weft.session import *  # noqa: F403
from weft.vertices import *  # noqa: F403
