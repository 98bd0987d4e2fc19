// Sorts the producer's loads into the groups that fill one slot, and those into
// rings.

#include "Decisions.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// Loads that follow each other and are needed at once share their barriers.
static bool joins(Operation *previous, Operation *load) {
  if (previous->getBlock() != load->getBlock() ||
      findProductFedBy(previous->getResult(0)) !=
          findProductFedBy(load->getResult(0)))
    return false;
  return llvm::none_of(
      llvm::make_range(previous->getIterator(), load->getIterator()),
      [](Operation &op) { return op.getNumRegions(); });
}

/// Whether the groups fill alike, and are never held at the same time. A slot
/// is released by the end of the block that loads it.
static bool canShareRing(const LoadGroup &earlier, const LoadGroup &later) {
  return !earlier.front()->getBlock()->findAncestorOpInBlock(*later.front()) &&
         getLoopDepth(earlier.front()) == getLoopDepth(later.front()) &&
         !later.front()->getBlock()->findAncestorOpInBlock(*earlier.front()) &&
         llvm::equal(earlier, later, [](Operation *a, Operation *b) {
           return a->getName() == b->getName() && getFill(a) == getFill(b);
         });
}

SmallVector<Ring> sched::findRings(ArrayRef<Operation *> loads) {
  SmallVector<LoadGroup> groups;
  for (Operation *load : loads) {
    if (groups.empty() || !joins(groups.back().back(), load))
      groups.emplace_back();
    groups.back().push_back(load);
  }
  SmallVector<Ring> rings;
  for (const LoadGroup &group : groups) {
    Ring *ring = llvm::find_if(rings, [&](const Ring &ring) {
      return llvm::all_of(ring, [&](const LoadGroup &other) {
        return canShareRing(other, group);
      });
    });
    (ring == rings.end() ? rings.emplace_back() : *ring).push_back(group);
  }
  return rings;
}
