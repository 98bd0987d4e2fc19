smalti_library(SmaltiSimtTransforms Expand.cpp Pipeline.cpp PlaceArrays.cpp
  RecordExceptions.cpp)
