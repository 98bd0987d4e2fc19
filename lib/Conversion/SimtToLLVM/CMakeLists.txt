smalti_library(SmaltiSimtToLLVM SimtToLLVM.cpp)
