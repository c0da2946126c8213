"""Where the lint scripts find things."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / "build" / "release"
LINTERS = ROOT / "build" / "lint" / "bin"
