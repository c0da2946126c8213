# `weft serve`. Its endpoints are apart from http/, so that tests and the fuzzer need no socket.

# conda-forge has the header alone, whose CMake package would bring in OpenSSL. Debian has a library,
# and the header must see the options that it was built with.
find_path(WEFT_HTTPLIB_INCLUDE_DIR httplib.h REQUIRED)
cmake_path(GET WEFT_HTTPLIB_INCLUDE_DIR PARENT_PATH prefix)
add_library(weft_httplib INTERFACE IMPORTED)
if(prefix STREQUAL "/usr")
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(weft_httplib_package REQUIRED IMPORTED_TARGET cpp-httplib)
  target_link_libraries(weft_httplib INTERFACE PkgConfig::weft_httplib_package)
else()
  target_include_directories(weft_httplib INTERFACE ${WEFT_HTTPLIB_INCLUDE_DIR})
endif()

weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
weft_join_by_folder(sources)
add_library(weft_server STATIC ${sources})
target_include_directories(weft_server PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_server PUBLIC weft Threads::Threads
                                  PRIVATE nlohmann_json::nlohmann_json weft_httplib)
target_compile_options(weft_server PRIVATE -O1 $<$<CXX_COMPILER_ID:Clang>:-Wno-inconsistent-missing-override>)
target_compile_definitions(weft_server PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
