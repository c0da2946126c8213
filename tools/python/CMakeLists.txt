# The Python package's compiled part. pyproject.toml has scikit-build-core run this.
cmake_minimum_required(VERSION 3.26)
project(weft_python LANGUAGES CXX)
set(root ${PROJECT_SOURCE_DIR}/../..)

set(WEFT_BUILT "" CACHE PATH "A build of weft to take the library and the command from")
if(WEFT_BUILT)
  include(${WEFT_BUILT}/built-targets.cmake)
else()
  set(WEFT_BUILD_COMMAND ON)
  add_subdirectory(${root} weft)
endif()

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cc)
# In a domain of its own, it shares no state with the modules that use another C++ runtime.
nanobind_add_module(_native STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN weft ${sources})
set_target_properties(_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(_native PRIVATE ${root})
target_link_libraries(_native PRIVATE weft)
target_compile_options(_native PRIVATE -Wall -Wextra -Wno-missing-field-initializers -Wno-restrict
                       -Wno-maybe-uninitialized $<$<BOOL:${WEFT_WARNINGS_AS_ERRORS}>:-Werror>)
target_compile_definitions(_native PRIVATE WEFT_VERSION="${SKBUILD_PROJECT_VERSION}")

set(written ${PROJECT_BINARY_DIR}/written)
add_custom_command(TARGET _native POST_BUILD VERBATIM
  COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/write_sources.py $<TARGET_FILE:_native> ${written})
install(DIRECTORY ${written}/ DESTINATION weft)

include(${root}/tools/cmake/seal.cmake)
weft_install_sealed(Unspecified weft/lib _native weft/$<TARGET_FILE_NAME:_native> weft_cli weft/bin/weft)
if(WEFT_NOTICES)
  install(DIRECTORY ${WEFT_NOTICES}/ DESTINATION ${SKBUILD_METADATA_DIR}/licenses)
endif()
