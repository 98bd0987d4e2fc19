smalti_tool(smalti-tileiras smalti-tileiras.cpp)
