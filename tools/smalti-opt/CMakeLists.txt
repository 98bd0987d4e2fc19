smalti_tool(smalti-opt smalti-opt.cpp)
