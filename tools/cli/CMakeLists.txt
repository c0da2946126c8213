find_package(CLI11 CONFIG REQUIRED)

weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
weft_join_by_folder(sources)
add_executable(weft_cli ${sources})
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_include_directories(weft_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_cli PRIVATE weft weft_server CLI11::CLI11)
# The work is done inside the library, and optimising CLI11 takes long.
target_compile_options(weft_cli PRIVATE -Og)
target_compile_definitions(weft_cli PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
