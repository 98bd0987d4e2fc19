smalti_library(SmaltiHostTarget
  HostTarget.cpp Loader.cpp ScalarOps.cpp Scalarize.cpp)
# For emulator/Abi.h, which is only declarations.
target_include_directories(SmaltiHostTarget PRIVATE
  ${PROJECT_SOURCE_DIR}/runtime)
