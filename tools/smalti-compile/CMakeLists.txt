smalti_tool(smalti-compile smalti-compile.cpp)
