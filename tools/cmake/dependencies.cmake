# Finds the libraries that weft itself links. Nothing here knows where they came from.

find_package(dnnl CONFIG REQUIRED)
if(dnnl_VERSION VERSION_LESS 3.7)
  message(FATAL_ERROR "weft needs oneDNN 3.7 or newer, but ${dnnl_DIR} holds ${dnnl_VERSION}. "
                      "`tools/dev setup` installs one.")
endif()
if(DNNL_CPU_THREADING_RUNTIME STREQUAL "OMP")
  find_package(OpenMP REQUIRED COMPONENTS CXX)
endif()
find_package(Threads REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(hwy CONFIG REQUIRED)
# One header. The CMake package that conda-forge ships with it names a folder that does not exist.
find_path(WEFT_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(FastFloat CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(libzip 1.10 CONFIG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(GIF 5 REQUIRED)
find_package(EXPAT REQUIRED)

# For a library that lacks a CMake package on Debian or on conda-forge, whose pkg-config fails under
# a path with a space.
add_library(weft_plain_libraries INTERFACE IMPORTED)
function(weft_find_plain_library name header)
  find_path(WEFT_${name}_INCLUDE_DIR ${header} REQUIRED)
  find_library(WEFT_${name}_LIBRARY ${name} REQUIRED)
  target_include_directories(weft_plain_libraries INTERFACE ${WEFT_${name}_INCLUDE_DIR})
  target_link_libraries(weft_plain_libraries INTERFACE ${WEFT_${name}_LIBRARY})
endfunction()
weft_find_plain_library(leptonica leptonica/allheaders.h)
weft_find_plain_library(pcre2-8 pcre2.h)
weft_find_plain_library(uchardet uchardet/uchardet.h)
weft_find_plain_library(utf8proc utf8proc.h)
weft_find_plain_library(webp webp/decode.h)
weft_find_plain_library(webpdemux webp/demux.h)
weft_find_plain_library(xxhash xxhash.h)
# The C library has iconv. But where GNU libiconv is installed, its header hides the C library's and
# renames the functions, which CMake's FindIconv does not notice.
find_library(WEFT_ICONV_LIBRARY iconv)
# Only protobuf's own package knows of its Abseil libraries, but Debian's older one comes without.
find_package(Protobuf CONFIG QUIET)
if(NOT Protobuf_FOUND)
  find_package(Protobuf 3.21 MODULE REQUIRED)
endif()
find_package(ONNX 1.17 CONFIG REQUIRED)

# oneDNN may come with newer C++ and OpenMP runtimes than the compiler's, kept in the same folder.
# weft's own targets link against those. Others need only the C++ runtime: see library.cmake.
get_target_property(dnnl_library DNNL::dnnl LOCATION)
cmake_path(GET dnnl_library PARENT_PATH dnnl_library_folder)
include(${CMAKE_CURRENT_LIST_DIR}/cxx_runtime.cmake)
weft_newer_cxx_runtime(weft_cxx_runtime ${dnnl_library_folder})
if(weft_cxx_runtime)
  add_link_options(-L${dnnl_library_folder})
endif()
