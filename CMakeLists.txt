# Smalti's build: the compiler library, the runtime, the tools and the bindings.
cmake_minimum_required(VERSION 3.25)
project(Smalti LANGUAGES C CXX)

option(SMALTI_BUILD_TESTS "Build the unit tests and configure lit" ON)

include(cmake/Settings.cmake)
include(cmake/StaticMLIR.cmake)
include(cmake/Library.cmake)

# A folder joins the build by having a CMakeLists.txt.
file(GLOB_RECURSE lists CONFIGURE_DEPENDS
  include/CMakeLists.txt lib/CMakeLists.txt
  runtime/CMakeLists.txt tools/CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

add_subdirectory(python)
if(SMALTI_BUILD_TESTS)
  add_subdirectory(test)
endif()
