# Inside another project, weft inherits that project's flags. This mends the ones that would make it
# slow or wrong. Variables set here end with weft's folder, so the host's targets see none of it.

option(WEFT_ALWAYS_OPTIMIZE "Optimise weft even without a build type, and in Debug" ON)
if(WEFT_ALWAYS_OPTIMIZE)
  # In front, so that a level that the host has named wins.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    string(PREPEND CMAKE_CXX_FLAGS "-O2 -DNDEBUG ")
  endif()
  string(PREPEND CMAKE_CXX_FLAGS_DEBUG "-O2 ")
endif()

# weft chooses which of its files are compiled together.
set(CMAKE_UNITY_BUILD OFF)

block()
  get_directory_property(flags COMPILE_OPTIONS)
  list(APPEND flags "${CMAKE_CXX_FLAGS}")
  foreach(type IN LISTS CMAKE_BUILD_TYPE CMAKE_CONFIGURATION_TYPES)
    string(TOUPPER ${type} type)
    list(APPEND flags "${CMAKE_CXX_FLAGS_${type}}")
  endforeach()
  # These would remove the checks for NaN, and reorder sums that are written to keep their precision.
  if(flags MATCHES "-Ofast|-f(fast|finite|unsafe|associative|reciprocal)-math")
    add_compile_options(-fno-fast-math)
  endif()
  if(flags MATCHES "-fvisibility=")
    add_compile_options(-fvisibility=default)
  endif()
endblock()
