# Compiles the schemas into weft_proto, whose headers are "weft/proto/NAME.pb.h". The lite code
# registers nothing at start-up, so it cannot clash with a host's own use of protobuf.
set(include_folder ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${include_folder}/weft/proto)
add_library(weft_proto OBJECT)
foreach(schema event_file model_file)
  set(generated ${include_folder}/weft/proto/${schema}.pb)
  add_custom_command(
    OUTPUT ${generated}.cc ${generated}.h
    COMMAND protobuf::protoc --cpp_out=lite:${include_folder}/weft/proto ${schema}.proto
    DEPENDS ${schema}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Generating the code of ${schema}.proto")
  target_sources(weft_proto PRIVATE ${generated}.cc)
endforeach()

set_target_properties(weft_proto PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_options(weft_proto PRIVATE -w -O1)
target_include_directories(weft_proto SYSTEM PUBLIC ${include_folder})
target_link_libraries(weft_proto PUBLIC protobuf::libprotobuf)
