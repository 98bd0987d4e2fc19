smalti_library(SmaltiTileToSched AssignLayouts.cpp FormChannels.cpp
  LayoutChoice.cpp MakePersistent.cpp Plan.cpp PlanTransfers.cpp)
