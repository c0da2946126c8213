# Runs during `cmake --install`. Copies the libraries that the file OF loads, except BUT, into
# the folder TO, without their debugging symbols, and prints where each came from.
function(weft_copy_libraries)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "OF;BUT;TO;STRIP;SYSTEM_TOO" "")
  cmake_path(ABSOLUTE_PATH arg_TO BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  cmake_path(GET arg_TO PARENT_PATH library_folder)
  file(REAL_PATH "${library_folder}" library_folder)
  # These belong to the loader of the machine that runs the program.
  set(c_library "^(ld-linux.*|lib(c|m|mvec|dl|rt|pthread|resolv|util|anl))\\.so")

  # The loader's own answer. file(GET_RUNTIME_DEPENDENCIES) resolves each library's needs apart, and
  # so finds a second C++ runtime for any that comes from the system.
  execute_process(COMMAND "${CMAKE_COMMAND}" -E env --unset=LD_PRELOAD LC_ALL=C ldd "${arg_OF}"
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  if(listing MATCHES "([^\t ]+) => not found")
    message(FATAL_ERROR "${arg_OF} needs ${CMAKE_MATCH_1}, which cannot be found")
  endif()
  string(REGEX MATCHALL "[^\t\n]+ => [^\n]+" lines "${listing}")

  foreach(line IN LISTS lines)
    string(REGEX MATCH "(.+) => (.+) \\(0x" line "${line}")
    set(name "${CMAKE_MATCH_1}")
    file(REAL_PATH "${CMAKE_MATCH_2}" source)
    cmake_path(GET source PARENT_PATH source_folder)
    if(name MATCHES "${c_library}" OR name STREQUAL "${arg_BUT}" OR source_folder STREQUAL library_folder
       OR (source MATCHES "^(/usr)?/lib(64)?/" AND NOT arg_SYSTEM_TOO))
      continue()
    endif()
    set(copy "$ENV{DESTDIR}${arg_TO}/${name}")
    message(STATUS "Copying: ${source}")
    file(MAKE_DIRECTORY "$ENV{DESTDIR}${arg_TO}")
    file(REMOVE "${copy}")  # A running program may have the old one mapped.
    if(arg_STRIP)
      execute_process(COMMAND "${arg_STRIP}" --strip-unneeded -o "${copy}" "${source}"
                      COMMAND_ERROR_IS_FATAL ANY)
    else()
      file(COPY_FILE "${source}" "${copy}")
    endif()
    file(CHMOD "${copy}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${arg_TO}/${name}")
  endforeach()
  set(CMAKE_INSTALL_MANIFEST_FILES "${CMAKE_INSTALL_MANIFEST_FILES}" PARENT_SCOPE)
endfunction()
