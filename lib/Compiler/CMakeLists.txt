smalti_library(SmaltiCompiler Builder.cpp Compile.cpp CompileMain.cpp
  Messages.cpp Metadata.cpp Module.cpp OptMain.cpp)
