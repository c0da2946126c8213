# The library: one shared object, built from the folders below.

set(weft_folders core ops graph serialization tools/tasks)

# Includes read "weft/core/tensor.h" inside the project as they do outside it.
set(weft_include_folder ${PROJECT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${weft_include_folder}/weft/tools)
foreach(folder IN LISTS weft_folders)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${weft_include_folder}/weft/${folder} SYMBOLIC)
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/headers.cmake)
list(TRANSFORM weft_public_headers REPLACE "(.+)" "#include \"weft/\\1\"\n" OUTPUT_VARIABLE includes)
string(JOIN "" includes ${includes})
file(CONFIGURE OUTPUT ${weft_include_folder}/weft/weft.h
     CONTENT "// All of weft's public interface.\n#pragma once\n\n@includes@")

weft_sources(sources ${weft_folders})
list(FILTER sources EXCLUDE REGEX "/mpi_transport\\.cc$")  # See mpi.cmake.
weft_join_by_folder(sources)
add_library(weft SHARED ${sources})
add_library(weft::weft ALIAS weft)
target_precompile_headers(weft PRIVATE
  <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric>
  <optional> <ranges> <set> <span> <sstream> <string> <unordered_map> <variant> <vector>)
# These folders only decide and describe, and leave the work to others. The precompiled header is of
# another level.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  foreach(folder IN ITEMS serialization/dl4j/families serialization/huggingface tools/tasks tools/tasks/output)
    set_source_files_properties(${PROJECT_BINARY_DIR}/units/${folder}.cc PROPERTIES
      COMPILE_OPTIONS -Og SKIP_PRECOMPILE_HEADERS ON)
  endforeach()
endif()
target_compile_features(weft PUBLIC cxx_std_20)
target_compile_options(weft PRIVATE -fno-semantic-interposition -fno-math-errno)
# A minor release may add a field to a struct of settings, which programs must be compiled again for.
set_target_properties(weft PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  VISIBILITY_INLINES_HIDDEN ON
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_property(TARGET weft PROPERTY CXX_VISIBILITY_PRESET)  # A host's choice would hide everything.
target_link_options(weft PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
if(NOT PROJECT_IS_TOP_LEVEL)
  set_target_properties(weft PROPERTIES SYSTEM ON)  # The host's warnings skip weft's headers.
endif()
set(installed_headers weft.h ${weft_public_headers} ${weft_text_headers} ${weft_template_headers})
list(TRANSFORM installed_headers PREPEND ${weft_include_folder}/weft/)
target_sources(weft PUBLIC FILE_SET HEADERS BASE_DIRS ${weft_include_folder}
                                            FILES ${installed_headers})
target_include_directories(weft SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
target_link_libraries(weft
  PUBLIC $<BUILD_INTERFACE:${weft_cxx_runtime}>
  PRIVATE DNNL::dnnl hwy::hwy spdlog::spdlog weft_plain_libraries)
add_subdirectory(proto)
target_link_libraries(weft PRIVATE weft_proto ONNX::onnx ONNX::onnx_proto libzip::zip
                      nlohmann_json::nlohmann_json FastFloat::fast_float JPEG::JPEG PNG::PNG
                      TIFF::TIFF GIF::GIF EXPAT::EXPAT ZLIB::ZLIB)
if(WEFT_ICONV_LIBRARY)
  target_link_libraries(weft PRIVATE ${WEFT_ICONV_LIBRARY})
endif()
# The pool's workers never end, so their code must never be unloaded.
target_link_libraries(weft PRIVATE Threads::Threads)
target_link_options(weft PRIVATE LINKER:-z,nodelete)
if(NOT DNNL_CPU_THREADING_RUNTIME STREQUAL "OMP")
  target_compile_options(weft PRIVATE -fopenmp-simd)
  return()
endif()
# The flag rather than OpenMP::OpenMP_CXX, whose absolute path would pin the compiler's copy of the
# runtime where oneDNN brings its own.
target_compile_options(weft PRIVATE ${OpenMP_CXX_FLAGS})
target_link_options(weft PRIVATE ${OpenMP_CXX_FLAGS})
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Clang's runtime also answers to libgomp's names. It is found first, so oneDNN uses it too.
  target_link_libraries(weft PRIVATE OpenMP::OpenMP_CXX)
endif()
