// What the copy engine can move, and in which pieces.

#ifndef SMALTI_DIALECT_SCHED_TMABOXES_H
#define SMALTI_DIALECT_SCHED_TMABOXES_H

#include "smalti/Dialect/Sched/Layouts.h"

namespace smalti::sched {

/// The dimension of `array` whose stride is known to be one. Of several, it is
/// the last along which `shape` has more than one element.
std::optional<unsigned> findContiguousDim(tile::ArrayOp array,
                                          llvm::ArrayRef<int64_t> shape);

/// Why the copy engine cannot load from `array`, or with `stores` store to it,
/// with `inner` innermost; nothing if it can.
std::optional<llvm::StringRef> whyNoTensorMap(tile::ArrayOp array,
                                              unsigned inner, bool stores);

/// The box in which `buffer` is filled, or nothing if there is none. With
/// `halved`, it takes an even number of boxes.
std::optional<Coordinates> getLoadBox(BufferType buffer, bool halved);

/// The box in which each warp can store its own part of a tile in `layout` to
/// an array whose dimension `inner` is contiguous, or nothing if there is none.
std::optional<Coordinates> getStoreBox(LayoutAttr layout, unsigned inner,
                                       unsigned elementBytes);

/// The first element of each `box` of a tile of `shape`.
llvm::SmallVector<Coordinates> getBoxOrigins(llvm::ArrayRef<int64_t> shape,
                                             llvm::ArrayRef<int64_t> box);

} // namespace smalti::sched

#endif // SMALTI_DIALECT_SCHED_TMABOXES_H
