# Each NAME.cc here becomes bench_NAME, the C++ side of one or more suites. See harness/serve.h.
weft_sources(sources harness)
add_library(bench_harness STATIC ${sources})
target_include_directories(bench_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(bench_harness PUBLIC weft)

add_custom_target(benchmarks)
add_dependencies(benchmarks weft_cli)  # scoring.py runs it.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_link_libraries(bench_${name} PRIVATE bench_harness)
  add_dependencies(benchmarks bench_${name})
endforeach()
target_link_libraries(bench_floor PRIVATE DNNL::dnnl)
target_compile_options(bench_floor PRIVATE ${OpenMP_CXX_FLAGS})
target_link_options(bench_floor PRIVATE ${OpenMP_CXX_FLAGS})
