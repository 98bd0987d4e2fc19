smalti_library(SmaltiTileIR Check.cpp Control.cpp Conversions.cpp Cursor.cpp
  Elementwise.cpp Origins.cpp Pointers.cpp Reader.cpp Shapes.cpp Storage.cpp
  Tables.cpp Translate.cpp Views.cpp)
