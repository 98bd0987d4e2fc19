// Random layouts, and what a layout means worked out element by element.

#ifndef SMALTI_TEST_UNIT_DIALECT_SCHED_LAYOUTTESTING_H
#define SMALTI_TEST_UNIT_DIALECT_SCHED_LAYOUTTESTING_H

#include "mlir/Support/DebugStringHelper.h"
#include "smalti/Dialect/Sched/Layouts.h"

#include <gtest/gtest.h>
#include <random>

namespace smalti::sched {

/// The index of an element in row-major order.
inline int64_t flatten(llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<int64_t> coordinates) {
  int64_t index = 0;
  for (auto [extent, coordinate] : llvm::zip_equal(shape, coordinates))
    index = index * extent + coordinate;
  return index;
}

/// Every element of a tile, in row-major order.
inline std::vector<Coordinates> getElements(llvm::ArrayRef<int64_t> shape) {
  std::vector<Coordinates> all(mlir::ShapedType::getNumElements(shape));
  for (auto [index, coordinates] : llvm::enumerate(all)) {
    coordinates.resize(shape.size());
    int64_t rest = index;
    for (size_t dim = shape.size(); dim--; rest /= shape[dim])
      coordinates[dim] = rest % shape[dim];
  }
  return all;
}

/// The elements that `thread` holds, by register.
inline std::vector<Coordinates> getHeld(LayoutAttr layout, unsigned thread) {
  TileBits bits(layout.getShape());
  unsigned warp = thread / warpSize;
  Coordinates first =
      bits.unpack(applyBases(layout.getLanes(), thread % warpSize) ^
                  applyBases(layout.getWarps(), warp));
  if (int dim = layout.getWarpRepeat(); dim >= 0)
    first[dim] += warp >> layout.getWarps().size() << bits.getCount(dim);
  std::vector<Coordinates> held;
  for (unsigned index : llvm::seq(layout.getNumRegisters())) {
    held.push_back(layout.getCoordinates(index));
    for (auto [coordinate, start] : llvm::zip(held.back(), first))
      coordinate += start;
  }
  return held;
}

class LayoutTest : public testing::Test {
protected:
  LayoutTest() { context.loadDialect<SchedDialect>(); }

  template <typename T> T pick(std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
  }

  /// Up to three extents, some of which have repeats.
  Coordinates pickShape(int64_t maxElements = 2048) {
    Coordinates shape(1 + random() % 3);
    do
      for (int64_t &extent : shape)
        extent = pick({1, 1, 1, 3, 3, 11}) << random() % 8;
    while (mlir::ShapedType::getNumElements(shape) > maxElements);
    return shape;
  }

  unsigned pickWarps() { return pick({1, 2, 4, 8, 12}); }

  /// Deals the bits out in any order, and leaves some threads with copies.
  LayoutAttr pickLayout(llvm::ArrayRef<int64_t> shape, unsigned numWarps) {
    llvm::SmallVector<uint32_t> bases;
    for (unsigned index : llvm::seq(TileBits(shape).getTotal()))
      bases.push_back(1u << index);
    size_t threadBits = laneBits + llvm::countr_zero(numWarps);
    bases.resize(std::max(bases.size() + random() % 2, threadBits), 0);
    llvm::shuffle(bases.begin(), bases.end(), random);
    llvm::ArrayRef threads = llvm::ArrayRef(bases).take_front(threadBits);
    return getRegisterLayout(&context, shape, threads.take_front(laneBits),
                             threads.drop_front(laneBits),
                             findWarpRepeat(shape, numWarps));
  }

  llvm::SmallVector<int32_t> pickOrder(unsigned rank) {
    auto order = llvm::to_vector(llvm::seq<int32_t>(rank));
    llvm::shuffle(order.begin(), order.end(), random);
    return order;
  }

  mlir::RankedTensorType getTile(llvm::ArrayRef<int64_t> shape,
                                 unsigned elementBytes) {
    return mlir::RankedTensorType::get(
        shape, mlir::IntegerType::get(&context, 8 * elementBytes));
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::mt19937 random{1};
};

/// Whether `layout`, in shared memory, gives each element an offset of its own
/// and leaves no gap.
inline bool fillsItsBuffer(LayoutAttr layout) {
  SharedMap map(layout);
  std::vector<int64_t> offsets;
  for (const Coordinates &element : getElements(layout.getShape()))
    offsets.push_back(map.getOffset(element));
  llvm::sort(offsets);
  return llvm::equal(offsets, llvm::seq<int64_t>(offsets.size()));
}

inline Coordinates permute(llvm::ArrayRef<int64_t> values,
                           llvm::ArrayRef<int32_t> order) {
  return llvm::map_to_vector(order, [&](int32_t dim) { return values[dim]; });
}

} // namespace smalti::sched

#endif // SMALTI_TEST_UNIT_DIALECT_SCHED_LAYOUTTESTING_H
