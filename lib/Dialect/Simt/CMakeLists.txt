smalti_library(SmaltiSimt ForeignOps.cpp SimtDialect.cpp SimtOps.cpp)
