// Lowers the loads and stores that go through the copy engine.

#include "Emitter.h"
#include "SharedTile.h"
#include "smalti/Analysis/Slice.h"
#include "smalti/Dialect/Sched/TmaBoxes.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

Value Emitter::getTensorMap(Value array, const Slabs &slabs,
                            ArrayRef<int64_t> box) {
  auto op = array.getDefiningOp<tile::ArrayOp>();
  auto getIndex = [](Value value) {
    return cast<BlockArgument>(value).getArgNumber();
  };
  SmallVector<int64_t> extents, strides, sides;
  for (unsigned dim : getDimOrder(box.size(), slabs.inner)) {
    extents.push_back(getIndex(op.getShape()[dim]));
    sides.push_back(box[dim]);
    if (dim != slabs.inner)
      strides.push_back(getIndex(op.getStrides()[dim]));
  }
  Value map = getHiddenParameter(
      b.getType<simt::TensorMapType>(), simt::tensorMapAttrName,
      b.getAttr<simt::TensorMapSpecAttr>(
          getIndex(op.getBase()),
          tile::getElementBytes(op.getType().getElementType()), extents,
          strides, sides, slabs.swizzleBytes));
  if (map.use_empty()) {
    OpBuilder first = OpBuilder::atBlockBegin(prologue);
    simt::TmaPrefetchMapOp::create(first, b.getLoc(), map);
  }
  return map;
}

/// The coordinates, innermost first, of the box at `origin` from `offsets`.
static Scalars locateBox(ScalarBuilder &b, ValueRange offsets,
                         ArrayRef<int64_t> origin, unsigned inner) {
  Scalars coordinates;
  for (unsigned dim : getDimOrder(origin.size(), inner))
    coordinates.push_back(b.add(offsets[dim], origin[dim]));
  return coordinates;
}

void Emitter::lower(TmaLoadOp op) {
  BufferType buffer = op.getBuffer().getType();
  Slabs slabs = *matchSlabs(buffer);
  Value ring = op.getBuffer().getDefiningOp<AcquireOp>().getChannel();
  Channel &channel = channels[ring];
  Value twin = op.getTwin() ? getScalar(op.getTwin()) : Value();
  Coordinates box = *getLoadBox(buffer, bool(twin));
  Value map = getTensorMap(op.getArray(), slabs, box);
  emitRemark(op.getLoc(), "load: TMA, ")
      << ring.getDefiningOp<ChannelOp>().getStages() << " stages"
      << (twin ? ", multicast when both blocks of the cluster want it" : "");

  Scalars offsets = flatten(op.getOffsets());
  SharedMap places(buffer.getLayout());
  SmallVector<Coordinates> origins =
      getBoxOrigins(buffer.getLayout().getShape(), box);
  Value multicast = b.constant(b.getI16Type(), 0b11);
  auto emitBoxes = [&](ArrayRef<Coordinates> origins, bool isShared) {
    for (const Coordinates &origin : origins) {
      Value target = b.add(getScalar(op.getBuffer()),
                           places.getOffset(origin) *
                               tile::getElementBytes(buffer.getElementType()));
      simt::TmaLoadOp::create(b, map, target, channel.filling,
                              locateBox(b, offsets, origin, slabs.inner),
                              isShared ? multicast : Value(), Value());
    }
  };
  b.when(channel.isIssuer, [&] {
    if (!twin)
      return emitBoxes(origins, false);
    b.when(b.equals(twin, 0), [&] { emitBoxes(origins, false); });
    Value rank =
        simt::SpecialRegisterOp::create(b, simt::SpecialRegister::ClusterRank);
    size_t half = origins.size() / 2;
    for (size_t own : {0, 1})
      b.when(b.both(twin, b.equals(rank, own)), [&] {
        emitBoxes(ArrayRef(origins).slice(own * half, half), true);
      });
  });
}

void Emitter::lower(TmaStoreOp op) {
  LayoutAttr layout = getLayout(op.getValue());
  BufferType buffer = op.getBoxType();
  ArrayRef<int64_t> box = buffer.getLayout().getShape();
  Slabs slabs = *matchSlabs(buffer);
  Value map = getTensorMap(op.getArray(), slabs, box);
  emitRemark(op.getLoc(), "store: TMA");

  // A box is a small tile that one warp holds.
  TileBits whole(layout.getShape()), part(box);
  LayoutAttr inBox = getRegisterLayout(
      b.getContext(), box,
      llvm::map_to_vector(
          layout.getLanes(),
          [&](uint32_t basis) { return part.pack(whole.unpack(basis)); }),
      {}, -1);
  Scalars offsets = flatten(op.getOffsets()), values = get(op.getValue());
  for (auto [dim, offset] : llvm::enumerate(offsets))
    offset = b.add(offset, role.getCoordinate(b, layout, dim, false));
  unsigned boxBytes = tile::getTileBytes(buffer.getTileType());
  Value staging = b.add(
      getSharedAddress(*op.getOffset()),
      b.mul(role.warp, op.getWarpBytes().value_or(boxBytes * op.getBoxes())));
  // The engine refuses to store at a negative coordinate.
  Value stores = role.isOwner(b, layout, false);
  for (Value offset : flatten(op.getOffsets()))
    stores = b.both(stores, b.isBelow(offset, INT32_MIN));

  // Within a logical block, this store must land after its own last run.
  Operation *loop = getEnclosingLoop(op);
  simt::TmaWaitOp::create(b, 0, !loop || loop->hasAttr(blockLoopAttrName));
  unsigned count = 0;
  for (unsigned first : llvm::seq(layout.getNumRegisters())) {
    Coordinates origin = layout.getCoordinates(first);
    if (part.pack(origin))
      continue;
    Scalars elements;
    for (unsigned index : llvm::seq(inBox.getNumRegisters())) {
      Coordinates element = inBox.getCoordinates(index);
      for (auto [coordinate, start] : llvm::zip(element, origin))
        coordinate += start;
      elements.push_back(values[layout.getRegister(element)]);
    }
    if (count >= op.getBoxes())
      simt::TmaWaitOp::create(b, op.getBoxes() - 1, /*read_only=*/true);
    if (count == 0 || count >= op.getBoxes())
      simt::WarpSyncOp::create(b);
    Value source = b.add(staging, count++ % op.getBoxes() * boxBytes);
    SharedTile(b, role, inBox, buffer, source, true).write(elements, nullptr);
    simt::FenceOp::create(b, simt::FenceKind::AsyncShared);
    simt::WarpSyncOp::create(b);
    Scalars coordinates = locateBox(b, offsets, origin, slabs.inner);
    simt::TmaStoreOp::create(b, map, source, coordinates,
                             b.both(simt::ElectOp::create(b), stores));
    simt::TmaCommitOp::create(b);
  }
}
