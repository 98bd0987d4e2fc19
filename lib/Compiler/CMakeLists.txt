smalti_library(SmaltiCompiler Compile.cpp CompileMain.cpp Messages.cpp
  Metadata.cpp Module.cpp OptMain.cpp)
