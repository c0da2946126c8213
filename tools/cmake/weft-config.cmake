# What find_package(weft) reads. It defines weft::weft and weft::c, which need no other package.

if(TARGET weft::weft)
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/weft-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/cxx_runtime.cmake")

# The libraries that weft loads lie in a folder of their own, or beside it, or with the system's.
function(_weft_use_installed_libraries library_folder)
  cmake_path(NORMAL_PATH library_folder)
  foreach(folder IN ITEMS "${library_folder}weft" "${library_folder}")
    weft_newer_cxx_runtime(runtime "${folder}")
    if(runtime)
      target_link_libraries(weft::weft INTERFACE "${runtime}")
      break()
    endif()
  endforeach()
  # The linker, unlike the loader, does not apply weft's RPATH to what those libraries need.
  if(IS_DIRECTORY "${library_folder}weft")
    target_link_options(weft::weft INTERFACE "LINKER:-rpath-link,${library_folder}weft")
  endif()
endfunction()
_weft_use_installed_libraries("${CMAKE_CURRENT_LIST_DIR}/../..")

if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/../../libweft_c.so")
  add_library(weft::c SHARED IMPORTED)
  get_target_property(_weft_include weft::weft INTERFACE_INCLUDE_DIRECTORIES)
  cmake_path(SET _weft_library NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../libweft_c.so")
  set_target_properties(weft::c PROPERTIES IMPORTED_LOCATION "${_weft_library}"
                                           INTERFACE_INCLUDE_DIRECTORIES "${_weft_include}")
endif()
