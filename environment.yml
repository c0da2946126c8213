# What weft builds with. `tools/dev setup` installs it under build/deps.
name: weft
channels: [conda-forge, nodefaults]
dependencies:
  - onednn=3.13.*=threadpool*
  - libprotobuf=7.35.*
  - libonnx=1.22.*
  - spdlog=1.17.*
  - libhwy=1.4.*
  - cli11=2.7.*
  - nlohmann_json=3.12.*
  - libpng=1.6.*
  - libjpeg-turbo=3.*
  - libtiff=4.7.*
  - libwebp-base=1.*
  - giflib=5.2.*
  - leptonica=1.87.*
  - expat=2.*
  - uchardet=0.0.8
  - zlib=1.3.*
  - libzip=1.12.*
  - xxhash=0.8.*
  - fast_float=8.1.*
  - libutf8proc=2.*
  - pcre2=10.*
  - dlpack=1.3.*
  - cpp-httplib=0.43.*
  - openmpi=5.0.*
  - gtest=1.17.*
  - gmock=1.17.*
  - rapidcheck=2023.4.13
  - benchmark=1.9.*
  - cmake=4.4.*
  - ninja=1.13.*
  - ccache=4.*
  - patchelf=0.19.*
