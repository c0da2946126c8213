# The linters. `tools/dev lint` installs them under build/lint.
name: weft-lint
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.*
  - clang-22=22.*
  - llvm-openmp=22.*
  - python=3.12.*
  - ruff=0.16.*
  - mypy=1.20.*
  - numpy=2  # for its annotations
  - nanobind=2.12.*  # for its headers
  - shellcheck=0.11.*
