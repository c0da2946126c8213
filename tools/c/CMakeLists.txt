# The C library. What is installed is sealed: see tools/cmake/seal.cmake.
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/weft_c.h ${weft_include_folder}/weft/weft_c.h SYMBOLIC)

weft_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
weft_join_by_folder(sources)
add_library(weft_c SHARED ${sources})
add_library(weft::c ALIAS weft_c)
set_target_properties(weft_c PROPERTIES SOVERSION 1 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_property(TARGET weft_c PROPERTY CXX_VISIBILITY_PRESET)
target_include_directories(weft_c PRIVATE ${PROJECT_SOURCE_DIR} INTERFACE ${weft_include_folder})
target_compile_definitions(weft_c PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_c PRIVATE weft INTERFACE ${weft_cxx_runtime})
target_link_options(weft_c PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
