# Installs targets with private copies of all that they load. tools/scripts/seal.sh says why.
#
#   weft_install_sealed(COMPONENT FOLDER TARGET PATH [TARGET PATH]...)
function(weft_install_sealed component folder)
  find_program(WEFT_PATCHELF patchelf REQUIRED DOC "patchelf 0.18 or newer")
  cmake_path(SET script NORMALIZE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../scripts/seal.sh)
  set(arguments "[[${folder}]]")
  while(ARGN)
    list(POP_FRONT ARGN target path)
    string(APPEND arguments " [[$<TARGET_FILE:${target}>]] [[${path}]]")
  endwhile()
  install(CODE "
    set(prefix \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}\")
    file(MAKE_DIRECTORY \"\${prefix}\")
    set(ENV{PATCHELF} [[${WEFT_PATCHELF}]])
    execute_process(COMMAND [[${script}]] ${arguments} WORKING_DIRECTORY \"\${prefix}\"
                    COMMAND_ERROR_IS_FATAL ANY)"
    COMPONENT ${component})
endfunction()
