smalti_library(SmaltiPtxTarget Assembler.cpp FloatBits.cpp Optimize.cpp
  PtxTarget.cpp Roots.cpp ThreadPasses.cpp)
