smalti_library(SmaltiTileTransforms Contract.cpp Expand.cpp ExpandAccess.cpp
  ExpandConstants.cpp ExpandFloats.cpp ExpandParts.cpp ExpandReports.cpp
  ExpandSort.cpp GuardMasks.cpp Simplify.cpp TileBuilder.cpp VersionLoops.cpp)
