# The runtime. It needs neither LLVM nor a CUDA toolkit.
add_library(smalti-runtime STATIC
  CApi.cpp
  driver/Device.cpp
  driver/Driver.cpp
  launch/EmulatedKernel.cpp
  launch/GpuKernel.cpp
  launch/Kernel.cpp
  memory/Buffer.cpp
  memory/Reclaim.cpp
  memory/Staging.cpp
  program/Program.cpp
  stream/Event.cpp
  stream/Stream.cpp)
target_include_directories(smalti-runtime PUBLIC . include)
target_link_libraries(smalti-runtime PUBLIC smalti-emulator ${CMAKE_DL_LIBS})
