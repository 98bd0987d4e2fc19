smalti_library(SmaltiTile TileBytecode.cpp TileDialect.cpp TileElementOps.cpp
  TileFolds.cpp TileOps.cpp TileRearrangeOps.cpp)
