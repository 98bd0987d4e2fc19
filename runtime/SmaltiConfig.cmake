# What find_package(Smalti) reads. It defines the target Smalti::runtime.
include("${CMAKE_CURRENT_LIST_DIR}/SmaltiTargets.cmake")
