// Layouts in shared memory, against the offsets that the hardware uses.

#include "LayoutTesting.h"

using namespace mlir;
using namespace smalti::sched;

using SharedLayouts = LayoutTest;

TEST_F(SharedLayouts, AMapInvertsAnySwizzle) {
  for (int trial = 0; trial < 100; ++trial) {
    Coordinates shape = {2 << random() % 4, 2 << random() % 4};
    TileBits bits(shape);
    SmallVector<uint32_t> bases = bits.getBits({1, 0});
    llvm::shuffle(bases.begin(), bases.end(), random);
    for (int step = 0; step < 8; ++step) {
      size_t to = random() % bases.size(), from = random() % bases.size();
      bases[to] ^= to == from ? 0 : bases[from];
    }
    SharedMap map(
        LayoutAttr::get(&context, shape, {}, {}, {}, -1, bases, {0, 0}));
    for (int64_t offset : llvm::seq(shape[0] * shape[1]))
      ASSERT_EQ(map.getOffset(bits.unpack(applyBases(bases, offset))), offset);

    bases.front() = applyBases(bases, random() & ~1u);
    EXPECT_FALSE(SharedMap::isBijective(shape, bases, {0, 0}));
  }
}

TEST_F(SharedLayouts, RowMajorIsRowMajor) {
  for (int trial = 0; trial < 100; ++trial) {
    Coordinates shape = pickShape();
    SharedMap map(getRowMajorBuffer(getTile(shape, 4)).getLayout());
    for (const Coordinates &element : getElements(shape))
      ASSERT_EQ(map.getOffset(element), flatten(shape, element));
  }
}

TEST_F(SharedLayouts, SlabsFillTheirBuffer) {
  for (int trial = 0; trial < 200; ++trial) {
    Coordinates shape = pickShape();
    BufferType buffer = getSlabBuffer(getTile(shape, pick({1, 2, 4, 8})),
                                      random() % shape.size());
    ASSERT_TRUE(fillsItsBuffer(buffer.getLayout())) << debugString(buffer);
  }
}

TEST_F(SharedLayouts, SlabsAreSwizzledAsTheCopyEngineDoes) {
  for (int trial = 0; trial < 50; ++trial) {
    unsigned bytes = pick({1, 2, 4, 8}), inner = random() % 2;
    int64_t rows = pick({8, 24, 64});
    int64_t rowBytes = pick({32, 64, 96, 128, 192, 256, 384});
    int64_t slabBytes = std::gcd(rowBytes, 128);
    Coordinates shape(2, rows);
    shape[inner] = rowBytes / bytes;
    BufferType buffer = getSlabBuffer(getTile(shape, bytes), inner);
    SCOPED_TRACE(debugString(buffer));
    ASSERT_EQ(matchSlabs(buffer).value().swizzleBytes, slabBytes);
    SharedMap map(buffer.getLayout());
    for (const Coordinates &element : getElements(shape)) {
      int64_t column = element[inner] * bytes, row = element[1 - inner];
      int64_t address =
          (column / slabBytes * rows + row) * slabBytes + column % slabBytes;
      address ^= address / 128 % (slabBytes / 16) * 16;
      ASSERT_EQ(map.getOffset(element) * bytes, address);
    }
  }
}

TEST_F(SharedLayouts, ViewsMoveNothing) {
  for (int trial = 0; trial < 100; ++trial) {
    Coordinates shape = pickShape();
    LayoutAttr layout =
        getSlabBuffer(getTile(shape, 2), random() % shape.size()).getLayout();
    SCOPED_TRACE(debugString(layout));
    SmallVector<int32_t> order = pickOrder(shape.size());
    SharedMap map(layout), permuted(permuteLayout(layout, order));
    for (const Coordinates &element : getElements(shape))
      ASSERT_EQ(permuted.getOffset(permute(element, order)),
                map.getOffset(element));
    if (LayoutAttr flat =
            reshapeLayout(layout, ShapedType::getNumElements(shape))) {
      SharedMap reshaped(flat);
      for (const Coordinates &element : getElements(shape))
        ASSERT_EQ(reshaped.getOffset(flatten(shape, element)),
                  map.getOffset(element));
    }
  }
}
