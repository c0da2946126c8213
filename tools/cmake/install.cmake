# What `cmake --install` installs. Every path in it is relative, so the prefix can be moved.
#
#   weft_runtime           the command and the library
#   weft_development       the headers and the CMake package
#   weft_libraries         copies of the libraries that weft loads, but for the system's
#   weft_system_libraries  those too, but for the C library; installed only when named
#   weft_c                 the C library with its own copies of all those, and its header

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/weft)
set(private_folder ${CMAKE_INSTALL_LIBDIR}/weft)

# Builds all that is installed, and nothing else.
add_custom_target(weft_installed)

# An RPATH, unlike a RUNPATH, also serves the libraries that these load in turn.
function(weft_install_binary target folder)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${folder} OUTPUT_VARIABLE up)
  set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH $ORIGIN/${up}/weft $ORIGIN/${up})
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  add_dependencies(weft_installed ${target})
  install(TARGETS ${target} ${ARGN}
          RUNTIME COMPONENT weft_runtime
          LIBRARY COMPONENT weft_runtime NAMELINK_COMPONENT weft_development)
endfunction()

weft_install_binary(weft ${CMAKE_INSTALL_FULL_LIBDIR} EXPORT weft
                    FILE_SET HEADERS COMPONENT weft_development)
if(TARGET weft_cli)
  weft_install_binary(weft_cli ${CMAKE_INSTALL_FULL_BINDIR})
endif()
# The library loads this module under an MPI launcher. MPI itself must be the launcher's own, so none
# of it is copied.
if(TARGET weft_mpi)
  set_target_properties(weft_mpi PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(weft_installed weft_mpi)
  install(TARGETS weft_mpi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT weft_runtime)
endif()

if(TARGET weft_c)
  include(${CMAKE_CURRENT_LIST_DIR}/seal.cmake)
  add_dependencies(weft_installed weft_c)
  weft_install_sealed(weft_c ${CMAKE_INSTALL_LIBDIR}/weft_c
                      weft_c ${CMAKE_INSTALL_LIBDIR}/$<TARGET_SONAME_FILE_NAME:weft_c>)
  install(TARGETS weft_c LIBRARY COMPONENT weft_c NAMELINK_ONLY)
  install(FILES tools/c/weft_c.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/weft COMPONENT weft_c)
endif()

# For a host whose CMake is older than file sets.
target_include_directories(weft INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

install(EXPORT weft NAMESPACE weft:: FILE weft-targets.cmake DESTINATION ${package_folder}
        COMPONENT weft_development)
write_basic_package_version_file(weft-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/weft-config.cmake
              ${CMAKE_CURRENT_LIST_DIR}/cxx_runtime.cmake
              ${PROJECT_BINARY_DIR}/weft-config-version.cmake
        DESTINATION ${package_folder} COMPONENT weft_development)

function(weft_install_libraries system_too)
  set(loader weft)
  if(TARGET weft_cli)
    set(loader weft_cli)  # It loads all that the library does, and perhaps an HTTP library.
  endif()
  install(CODE "
    include([[${CMAKE_CURRENT_FUNCTION_LIST_DIR}/copy_libraries.cmake]])
    weft_copy_libraries(OF [[$<TARGET_FILE:${loader}>]] BUT [[$<TARGET_SONAME_FILE_NAME:weft>]]
                        TO [[${private_folder}]] STRIP [[${CMAKE_STRIP}]] SYSTEM_TOO ${system_too})" ${ARGN})
endfunction()
weft_install_libraries(OFF COMPONENT weft_libraries)
weft_install_libraries(ON COMPONENT weft_system_libraries EXCLUDE_FROM_ALL)
if(TARGET weft_mpi)
  # That component is for other machines, where the folder of this one's MPI means nothing.
  install(CODE "
    set(module [[${CMAKE_INSTALL_LIBDIR}/$<TARGET_FILE_NAME:weft_mpi>]])
    cmake_path(ABSOLUTE_PATH module BASE_DIRECTORY \"\${CMAKE_INSTALL_PREFIX}\")
    file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${module}\")"
    COMPONENT weft_system_libraries EXCLUDE_FROM_ALL)
endif()
