find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)
include(GoogleTest)

# The work is done inside the library, so optimising the tests would only slow their build.
add_compile_options(-O0)

# What every test program may use, included as "tests/support/NAME.h".
weft_sources(sources support)
add_library(test_support STATIC ${sources})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC weft GTest::gmock)
target_precompile_headers(test_support PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
set_property(SOURCE support/folders.cc PROPERTY COMPILE_DEFINITIONS
  WEFT_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
  WEFT_PROGRAM_FOLDER="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  WEFT_PROTOC="$<TARGET_FILE:protobuf::protoc>")

function(weft_discover_tests program)
  gtest_discover_tests(${program} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

# Builds FOLDER_tests from every .cc file under the folder. Further arguments are libraries.
function(weft_test_program folder)
  weft_sources(sources ${folder})
  if(folder MATCHES "^(core|ops|graph|serialization|tools)$")  # The large ones.
    weft_join_by_folder(sources)
  endif()
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support ${ARGN})
  target_precompile_headers(${folder}_tests REUSE_FROM test_support)
  weft_discover_tests(${folder}_tests)
endfunction()

# The same for a folder of the library. Its tests run a second time on the kernels of older CPUs,
# but for the two that are about the size of a file.
function(weft_test_folder folder)
  weft_test_program(${folder} ${ARGN})
  add_test(NAME ${folder}_tests_one_set_lower
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/support/one_set_lower.sh $<TARGET_FILE:${folder}_tests>
                   --gtest_brief=1 --gtest_filter=-*PastTwoGi*)
endfunction()

weft_test_folder(core rapidcheck)
target_include_directories(core_tests SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})

weft_test_folder(ops)
weft_test_folder(graph)

weft_test_folder(serialization ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf
  libzip::zip weft_plain_libraries ZLIB::ZLIB)
add_dependencies(serialization_tests weft_cli)

weft_test_program(tasks nlohmann_json::nlohmann_json)

weft_test_program(tools nlohmann_json::nlohmann_json)
add_dependencies(tools_tests weft_cli)

weft_test_program(c weft::c)
target_include_directories(c_tests SYSTEM PRIVATE ${WEFT_DLPACK_INCLUDE_DIR})
weft_test_program(server weft_server nlohmann_json::nlohmann_json)

add_subdirectory(compatibility)
add_subdirectory(distributed)

weft_test_program(reliability)
find_package(OpenMP REQUIRED COMPONENTS CXX)  # It plays a host that has its own.
target_link_options(reliability_tests PRIVATE ${OpenMP_CXX_FLAGS})
target_link_libraries(reliability_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:${OpenMP_CXX_LIBRARIES}>)
set_source_files_properties(reliability/host_settings_test.cc PROPERTIES
  COMPILE_OPTIONS ${OpenMP_CXX_FLAGS} SKIP_PRECOMPILE_HEADERS ON)

# These take long and measure time and memory, so `tools/dev endurance` runs them, not CTest.
weft_sources(sources endurance)
add_executable(endurance ${sources})
target_link_libraries(endurance PRIVATE test_support)
target_precompile_headers(endurance REUSE_FROM test_support)

weft_test_program(concurrency)
add_subdirectory(fuzz)

weft_test_program(project)
add_dependencies(project_tests weft_cli examples serialization_tests)
set(headers ${weft_public_headers} ${weft_text_headers} ${weft_template_headers})
list(JOIN headers " " headers)
set_source_files_properties(project/layering_test.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_INSTALLED_HEADERS="${headers}")

add_subdirectory(conformance EXCLUDE_FROM_ALL)
