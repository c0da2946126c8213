# What `tools/dev wheel` builds with. It puts the version of Python in the place of 3.12.
name: weft-wheel
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12.*
  - nanobind=2.12.*
  - scikit-build-core=1.*
  - pip
