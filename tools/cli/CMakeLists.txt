find_package(CLI11 CONFIG REQUIRED)

weft_sources(sources .)
add_executable(weft_cli ${sources})
set_target_properties(weft_cli PROPERTIES OUTPUT_NAME weft)
target_include_directories(weft_cli PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weft_cli PRIVATE weft CLI11::CLI11 nlohmann_json::nlohmann_json)
# The work is done inside the library, and optimising CLI11 and the JSON library takes long.
target_compile_options(weft_cli PRIVATE -Og)
# These run for every row of a table.
file(GLOB row_loops CONFIGURE_DEPENDS results/*.cc)
set_source_files_properties(${row_loops} PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS WEFT_VERSION="${PROJECT_VERSION}")
