find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# The work is done inside the library, so optimising the tests would only slow their build.
add_compile_options(-O0)

# One program per folder. Each runs a second time with oneDNN and weft's loops held to AVX2.
function(weft_test_folder folder)
  weft_sources(sources ${folder})
  if(NOT sources)
    return()
  endif()
  set(program ${folder}_tests)
  add_executable(${program} ${sources})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${program} PRIVATE weft GTest::gmock_main ${ARGN})
  target_precompile_headers(${program} PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
  add_test(NAME ${program}_on_avx2 COMMAND ${program} --gtest_brief=1)
  set_tests_properties(${program}_on_avx2 PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=AVX2)
endfunction()

weft_test_folder(core rapidcheck)

weft_test_folder(ops)
weft_test_folder(graph)

weft_test_folder(serialization)
