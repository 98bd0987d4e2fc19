smalti_library(SmaltiPtxTarget Assembler.cpp Optimize.cpp PtxTarget.cpp
  ThreadPasses.cpp)
