# distributed_tests starts mpirun on the weft command, and on distributed_ranks, whose tests are
# those that every rank runs.
file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(distributed_tests ${sources})
target_link_libraries(distributed_tests PRIVATE test_support)
target_precompile_headers(distributed_tests REUSE_FROM test_support)
add_dependencies(distributed_tests weft_cli)
weft_discover_tests(distributed_tests)

set(mpirun "")
if(TARGET weft_mpi AND MPIEXEC_EXECUTABLE)
  set(mpirun ${MPIEXEC_EXECUTABLE})
  weft_sources(sources ranks)
  add_executable(distributed_ranks ${sources})
  target_link_libraries(distributed_ranks PRIVATE test_support MPI::MPI_CXX)
  add_dependencies(distributed_tests distributed_ranks)
endif()
set_source_files_properties(mpirun.cc PROPERTIES
  COMPILE_DEFINITIONS WEFT_MPIRUN="${mpirun}"
  SKIP_PRECOMPILE_HEADERS ON)
