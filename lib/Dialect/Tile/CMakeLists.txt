smalti_library(SmaltiTile TileDialect.cpp TileFolds.cpp TileOps.cpp)
