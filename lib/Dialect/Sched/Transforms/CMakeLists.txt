smalti_library(SmaltiSchedTransforms AllocateShared.cpp InsertBarriers.cpp
  RotateLoops.cpp ScheduleWaits.cpp)
