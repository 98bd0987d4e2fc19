smalti_library(SmaltiTile TileDialect.cpp TileElementOps.cpp TileFolds.cpp
  TileOps.cpp TileRearrangeOps.cpp)
