// What a kernel's accesses to global memory allow of each other.

#include "smalti/Analysis/Accesses.h"
#include "smalti/Analysis/Slice.h"

using namespace mlir;
using namespace smalti;
using simt::MemoryOrder;
using tile::AccessOpInterface;

bool smalti::writes(AccessOpInterface access) {
  return !isa<tile::LoadOp, tile::GatherOp>(*access);
}

bool smalti::acquires(AccessOpInterface access) {
  return access.getOrder() == MemoryOrder::Acquire ||
         access.getOrder() == MemoryOrder::AcqRel;
}

bool smalti::releases(AccessOpInterface access) {
  return access.getOrder() == MemoryOrder::Release ||
         access.getOrder() == MemoryOrder::AcqRel;
}

/// Whether `second` can run after `first`, in one block.
static bool mayFollow(Operation *first, Operation *second) {
  for (Operation *loop = first; (loop = getEnclosingLoop(loop));)
    if (loop->isAncestor(second))
      return true;
  for (; first->getBlock(); first = first->getParentOp())
    if (Operation *other = first->getBlock()->findAncestorOpInBlock(*second))
      return first->isBeforeInBlock(other);
  return false;
}

Accesses::Accesses(func::FuncOp kernel) {
  kernel.walk([&](AccessOpInterface access) {
    all.push_back(access);
    if (writes(access))
      writtenGroups.insert(access.getAlias());
    if (acquires(access))
      acquirers.push_back(access);
  });
  kernel.walk([&](simt::GridDependencyOp op) {
    if (op.getKind() == simt::GridDependencyKind::Wait)
      gridWaits.push_back(op);
  });
  // A block that never sees another's signal has nothing to wait for.
  if (!mayCommunicate())
    acquirers.clear();
}

bool Accesses::isFreeLoad(Operation *op) const {
  auto load = dyn_cast<AccessOpInterface>(op);
  return load && load.getOrder() == MemoryOrder::Weak &&
         !writtenGroups.contains(load.getAlias()) &&
         llvm::none_of(acquirers, [&](Operation *acquirer) {
           return mayFollow(acquirer, op);
         });
}

bool Accesses::isFinalStore(AccessOpInterface store) const {
  return store.getOrder() == MemoryOrder::Weak &&
         llvm::none_of(all, [&](AccessOpInterface other) {
           if (other == store)
             return false;
           // The copy engine's writes are not ordered with the threads' either.
           bool sharesGroup = other.getAlias() == store.getAlias();
           return (sharesGroup && writes(other)) || acquires(other) ||
                  ((sharesGroup || releases(other)) && mayFollow(store, other));
         });
}

bool Accesses::mayCommunicate() const {
  return llvm::any_of(all, [](AccessOpInterface access) {
    return !access->use_empty() && (isa<tile::AtomicOp>(*access) ||
                                    access.getOrder() != MemoryOrder::Weak);
  });
}
