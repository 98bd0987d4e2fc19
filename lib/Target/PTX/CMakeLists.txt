smalti_library(SmaltiPtxTarget Assembler.cpp FloatBits.cpp LongSteps.cpp Negations.cpp Optimize.cpp
  PtxTarget.cpp Roots.cpp ThreadPasses.cpp)
