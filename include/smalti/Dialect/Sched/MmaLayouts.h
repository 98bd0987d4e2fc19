// The layouts that the tensor cores dictate.

#ifndef SMALTI_DIALECT_SCHED_MMALAYOUTS_H
#define SMALTI_DIALECT_SCHED_MMALAYOUTS_H

#include "smalti/Dialect/Sched/Layouts.h"

namespace smalti::sched {

enum class Factor { Lhs, Rhs };

/// The bytes along K that one instruction of the tensor cores consumes.
inline constexpr unsigned mmaDepthBytes = 32;
inline constexpr int64_t warpgroupRows = 64;
inline constexpr int64_t fragmentColumns = 8;

/// The dimension of a factor of `rank` that the product sums over.
inline unsigned getDepthDim(Factor factor, unsigned rank) {
  return factor == Factor::Lhs ? rank - 1 : rank - 2;
}

/// The rows of one warp's instruction on factors of type `element`.
inline int64_t getFragmentRows(mlir::Type element) {
  return element.isF64() ? 8 : 16;
}

/// Whether the instructions of `kind` tile a product of `lhs` into `acc`.
bool canMultiply(MmaKind kind, mlir::ShapedType lhs, mlir::ShapedType acc);

/// The accumulator's layout. With `wholeRows`, warps divide the rows for as
/// long as there are any, which suits a product that feeds another.
LayoutAttr getAccumulatorLayout(MmaKind kind, mlir::ShapedType acc,
                                unsigned numWarps, bool wholeRows);

/// Whether instructions of `kind` can accumulate in the layout of `acc`.
bool isAccumulatorLayout(MmaKind kind, mlir::RankedTensorType acc);

/// The layout in which instructions of `kind` take the factor `tile` from
/// registers, given the accumulator's.
LayoutAttr getFactorLayout(MmaKind kind, LayoutAttr acc, Factor factor,
                           mlir::ShapedType tile);

/// Whether instructions of `kind` can take a factor from `buffer`.
bool canReadFactor(MmaKind kind, Factor factor, BufferType buffer);

} // namespace smalti::sched

#endif // SMALTI_DIALECT_SCHED_MMALAYOUTS_H
