# Each targets/NAME.cc becomes fuzz_NAME where libFuzzer is linked in: see `tools/dev fuzz`. Other
# builds only compile the targets, so that they keep up with the library.
add_library(fuzz_support STATIC support/frames.cc support/mutation.cc support/target.cc
                                ../support/text_models.cc)
target_include_directories(fuzz_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_support PUBLIC weft weft_server
  PRIVATE protobuf::libprotobuf nlohmann_json::nlohmann_json libzip::zip weft_plain_libraries)

add_executable(fuzz_sort_seeds sort_seeds.cc)
target_link_libraries(fuzz_sort_seeds PRIVATE fuzz_support)
add_library(fuzz_entry OBJECT support/entry.cc)
target_link_libraries(fuzz_entry PUBLIC fuzz_support)

file(GLOB sources CONFIGURE_DEPENDS targets/*.cc)
if(NOT CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_sources(fuzz_entry PRIVATE ${sources})
  return()
endif()

# The mutator's own branches are no progress.
target_compile_options(fuzz_support PRIVATE -O1 -fno-sanitize=all -Qunused-arguments)
add_custom_target(fuzzers)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name} fuzz_sort_seeds)
endforeach()
