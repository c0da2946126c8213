add_library(compatibility_support STATIC training_run.cc)
target_link_libraries(compatibility_support PUBLIC test_support)

add_executable(compatibility_tests stored_files_test.cc)
target_link_libraries(compatibility_tests PRIVATE compatibility_support)
target_precompile_headers(compatibility_tests REUSE_FROM test_support)
weft_discover_tests(compatibility_tests)

add_executable(store_files store_files.cc ../serialization/graphs.cc ../serialization/onnx_text.cc)
target_link_libraries(store_files
  PRIVATE compatibility_support ONNX::onnx ONNX::onnx_proto protobuf::libprotobuf)
