// Registers the sched dialect, and holds its generated code.

#include "smalti/Dialect/Sched/SchedDialect.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

#include "smalti/Dialect/Sched/SchedDialect.cpp.inc"
#include "smalti/Dialect/Sched/SchedEnums.cpp.inc"
#include "smalti/Dialect/Sched/SchedInterfaces.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Sched/SchedAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Sched/SchedTypes.cpp.inc"
#define GET_OP_CLASSES
#include "smalti/Dialect/Sched/SchedOps.cpp.inc"

namespace {
/// Prints each layout once, at the top of the file.
struct LayoutAliases : OpAsmDialectInterface {
  using OpAsmDialectInterface::OpAsmDialectInterface;

  AliasResult getAlias(Attribute attr, raw_ostream &os) const override {
    auto layout = dyn_cast<LayoutAttr>(attr);
    if (!layout)
      return AliasResult::NoAlias;
    os << (layout.isShared() ? "shared" : "layout");
    return AliasResult::FinalAlias;
  }
};
} // namespace

void SchedDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "smalti/Dialect/Sched/SchedAttrs.cpp.inc"
      >();
  addTypes<
#define GET_TYPEDEF_LIST
#include "smalti/Dialect/Sched/SchedTypes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Sched/SchedOps.cpp.inc"
      >();
  addInterfaces<LayoutAliases>();
}

LayoutAttr sched::getLayout(Type type) {
  if (auto buffer = dyn_cast<BufferType>(type))
    return buffer.getLayout();
  RankedTensorType tile = getTileType(type);
  return tile ? dyn_cast_or_null<LayoutAttr>(tile.getEncoding()) : nullptr;
}

RankedTensorType sched::getTileType(Type type) {
  if (auto buffer = dyn_cast<BufferType>(type))
    return buffer.getTileType();
  if (auto pending = dyn_cast<PendingType>(type))
    return pending.getTile();
  return dyn_cast<RankedTensorType>(type);
}

PlanAttr sched::getPlan(Operation *op) {
  if (!isa<func::FuncOp>(op))
    op = op->getParentOfType<func::FuncOp>();
  return op ? op->getAttrOfType<PlanAttr>(planAttrName) : nullptr;
}

unsigned sched::getNumWarps(Operation *op) {
  for (Region *region = op->getParentRegion(); region;
       region = region->getParentRegion())
    if (auto roles = dyn_cast<RolesOp>(region->getParentOp()))
      return roles.getWarps()[region->getRegionNumber()];
  return getPlan(op).getWarps();
}
