smalti_library(SmaltiSched ConversionPlan.cpp Layouts.cpp MmaLayouts.cpp
  SchedAttrs.cpp SchedDialect.cpp SchedOps.cpp SharedLayouts.cpp TmaBoxes.cpp)
