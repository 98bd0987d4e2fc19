smalti_library(SmaltiSimt SimtDialect.cpp SimtOps.cpp)
