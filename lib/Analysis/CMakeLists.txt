smalti_library(SmaltiAnalysis Accesses.cpp IndexAnalysis.cpp Slice.cpp)
