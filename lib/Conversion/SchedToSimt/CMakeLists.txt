smalti_library(SmaltiSchedToSimt Channels.cpp Copies.cpp CopyEngine.cpp
  Distribute.cpp Elementwise.cpp Emitter.cpp Exchanges.cpp GlobalMemory.cpp Products.cpp
  Role.cpp ScalarBuilder.cpp Scans.cpp SharedTile.cpp WarpgroupProducts.cpp)
