# A project that uses weft. `tools/dev check-install` copies it, with the first example, out of the
# checkout.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WEFT_URL)
  include(FetchContent)
  FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_COMMIT})
  FetchContent_MakeAvailable(weft)
  file(GENERATE OUTPUT weft_command CONTENT $<TARGET_FILE:weft_cli>)
elseif(WEFT_FOLDER)
  add_subdirectory(${WEFT_FOLDER} weft)
else()
  find_package(weft 0.1 REQUIRED)
endif()

add_executable(quick_start quick_start.cc)
target_link_libraries(quick_start PRIVATE weft::weft)
if(TARGET weft::c)
  enable_language(C)
  add_executable(from_c from_c.c)
  target_link_libraries(from_c PRIVATE weft::c)
endif()

# The names of a project's targets and options are its own, but for those that start with weft's.
function(require_prefixed_targets folder)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX "^(weft|weft_.+|quick_start|from_c)$")
  if(targets)
    message(FATAL_ERROR "weft has taken the target names ${targets}")
  endif()
  get_directory_property(subfolders DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS subfolders)
    require_prefixed_targets(${subfolder})
  endforeach()
endfunction()
require_prefixed_targets(${PROJECT_SOURCE_DIR})

foreach(setting IN ITEMS BUILD_SHARED_LIBS BUILD_TESTING CMAKE_CXX_STANDARD CMAKE_INSTALL_LIBDIR
                         CMAKE_LIBRARY_OUTPUT_DIRECTORY CMAKE_RUNTIME_OUTPUT_DIRECTORY)
  if(DEFINED ${setting})
    message(FATAL_ERROR "weft has set ${setting}")
  endif()
endforeach()
