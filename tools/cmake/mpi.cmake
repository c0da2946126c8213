# MPI is linked by a module of its own, which the library loads only under a launcher. So other runs
# do not pay for it, and the library works where there is no MPI.

set(WEFT_WITH_MPI AUTO CACHE STRING "Train on several machines: ON, OFF, or AUTO if MPI is found")
set_property(CACHE WEFT_WITH_MPI PROPERTY STRINGS AUTO ON OFF)

set(MPI_CXX_SKIP_MPICXX ON)  # The C interface is all that it uses.
if(WEFT_WITH_MPI STREQUAL "AUTO")
  find_package(MPI 3 COMPONENTS CXX)
elseif(WEFT_WITH_MPI)
  find_package(MPI 3 REQUIRED COMPONENTS CXX)
endif()

if(WEFT_WITH_MPI AND MPI_CXX_FOUND)
  add_library(weft_mpi MODULE graph/distributed/mpi_transport.cc)
  target_include_directories(weft_mpi PRIVATE ${weft_include_folder})
  target_link_libraries(weft_mpi PRIVATE MPI::MPI_CXX ${weft_cxx_runtime})
  set_target_properties(weft_mpi PROPERTIES CXX_VISIBILITY_PRESET default)
  add_dependencies(weft weft_mpi)
else()
  message(STATUS "weft is built without MPI, so it trains on one machine")
  file(REMOVE ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libweft_mpi.so)  # That of an earlier configuration.
endif()
