smalti_library(SmaltiTileTransforms Contract.cpp ExpandAccess.cpp GuardMasks.cpp
  Simplify.cpp)
