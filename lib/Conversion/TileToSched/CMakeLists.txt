smalti_library(SmaltiTileToSched AssignLayouts.cpp FormChannels.cpp
  LayoutChoice.cpp LoadGroups.cpp MakePersistent.cpp Plan.cpp PlanTransfers.cpp)
