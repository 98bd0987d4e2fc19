smalti_library(SmaltiPtxTarget Assembler.cpp FloatBits.cpp Negations.cpp Optimize.cpp
  PtxTarget.cpp Roots.cpp ThreadPasses.cpp)
