# Each .cc file here is a program. The tests run it without arguments, in a folder of the build,
# and expect it to succeed. One that needs files has a test in tests/project/examples_test.cc,
# or if those are published models, in tests/conformance.
set(needs_files fashion_mnist onnx_fine_tuning pictures text)

add_custom_target(examples)
weft_sources(sources .)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE weft::weft)
  add_dependencies(examples ${name})
  if(NOT name IN_LIST needs_files)
    add_test(NAME Examples.${name} COMMAND ${name})
  endif()
endforeach()

enable_language(C)
add_executable(from_c from_c.c)
target_link_libraries(from_c PRIVATE weft::c)
# Linked as C++ is, so that it gets the library's sanitizers.
set_target_properties(from_c PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
add_dependencies(examples from_c)
