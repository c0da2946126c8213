# Compiles the files of a folder as one unit. Most of the time for a file goes into headers and into
# the templates that its neighbours use too, and a unit does that work once.

# Highway's files are read once for each instruction set, and so is their unit.
set(weft_unit_of_loops [[
#include "weft/core/loops/simd.h"
#define HWY_TARGET_INCLUDE "@unit@"
#include <hwy/foreach_target.h>
#undef HWY_TARGET_INCLUDE
@includes@#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "@unit@"
]])

# Replaces the sources in the list `variable` by their units, under units/ in the build's folder.
# Each file must still include what it uses: `tools/dev lint FILE` checks it on its own.
function(weft_join_by_folder variable)
  if(NOT WEFT_UNITY_BUILD)
    return()
  endif()
  set(units "")
  foreach(source IN LISTS ${variable})
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    file(STRINGS ${source} is_loops REGEX "hwy/foreach_target.h")
    if(is_loops)
      set(name ${folder}.simd)
    else()
      set(name ${folder})
    endif()
    list(APPEND units ${name})
    string(APPEND includes_of_${name} "#include \"${source}\"\n")
  endforeach()
  list(REMOVE_DUPLICATES units)

  set(files "")
  foreach(name IN LISTS units)
    set(unit ${PROJECT_BINARY_DIR}/units/${name}.cc)
    set(includes "${includes_of_${name}}")
    if(name MATCHES "\\.simd$")
      file(CONFIGURE OUTPUT ${unit} CONTENT "${weft_unit_of_loops}" @ONLY)
    else()
      file(CONFIGURE OUTPUT ${unit} CONTENT "@includes@" @ONLY)
    endif()
    list(APPEND files ${unit})
  endforeach()
  set(${variable} ${files} PARENT_SCOPE)
endfunction()
