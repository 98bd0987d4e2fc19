// Lowers channels to rings with mbarriers, and turns to named barriers.
//
// Each slot has a full barrier, on which its fills arrive, and an empty one, on
// which each warp of the consumer arrives. A side's phase flips whenever its
// cursor wraps round. The producer waits for the phase before the current one,
// so its first pass round the ring does not wait.

#include "Emitter.h"
#include "smalti/Dialect/Sched/Buffers.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

/// The named barriers from here on are the warpgroups' turns.
static constexpr unsigned firstTurnBarrier = 8;

Value Emitter::getBarrier(ChannelOp channel, Value slot, bool isFull) {
  unsigned first = *channel.getBarriers() +
                   (isFull ? 0 : channel.getStages() * mbarrierBytes);
  return b.add(getSharedAddress(first), b.mul(slot, mbarrierBytes));
}

void Emitter::lower(ChannelOp op) {
  Channel &channel = channels[op];
  auto makeVariable = [&](int value) -> Value {
    // LLVM turns a variable into a register only if it precedes all branches.
    ImplicitLocOpBuilder top(b.getLoc(), prologue->getParentOp());
    Value variable = LLVM::AllocaOp::create(
        top, b.getType<LLVM::LLVMPointerType>(), b.getI32Type(), b.i32(1));
    LLVM::StoreOp::create(b, b.i32(value), variable);
    return variable;
  };
  channel.acquired = {makeVariable(0), makeVariable(1)};
  channel.awaited = {makeVariable(0), makeVariable(0)};
  channel.released = {makeVariable(0), makeVariable(0)};

  unsigned fillers = 1, readers = 1;
  for (Operation *user : op->getUsers()) {
    if (isa<ReleaseOp>(user))
      readers = getNumWarps(user) * plan.getCluster();
    if (auto wait = dyn_cast<WaitOp>(user)) {
      // What control flow carries away may be read in either way.
      for (Operation *reader : getReaders(wait.getBuffers())) {
        bool isCarried = reader->getNumRegions() || isa<scf::YieldOp>(reader);
        channel.hasAsyncReader |= isCarried || isAsyncReader(reader);
        channel.hasThreadReader |=
            !isAsyncReader(reader) && isa<ReadOp, MmaOp>(reader);
      }
    }
    auto acquire = dyn_cast<AcquireOp>(user);
    if (!acquire)
      continue;
    channel.tmaBytes = 0;
    for (Value buffer : acquire.getBuffers()) {
      if (isa<CopyOp>(*buffer.user_begin()))
        channel.copies = true;
      else
        channel.tmaBytes += tile::getTileBytes(getTileType(buffer.getType()));
    }
    fillers =
        (channel.tmaBytes > 0) + channel.copies * getNumWarps(user) * warpSize;
  }

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPoint(prologue->getTerminator());
  for (unsigned slot : llvm::seq(op.getStages()))
    for (bool isFull : {true, false})
      simt::MbarrierInitOp::create(b, getBarrier(op, b.i32(slot), isFull),
                                   isFull ? fillers : readers, Value());
}

std::pair<Value, Value> Emitter::advance(Cursor cursor, ChannelOp channel) {
  Value slot = b.i32(0);
  if (channel.getStages() > 1)
    slot = LLVM::LoadOp::create(b, b.getI32Type(), cursor.slot);
  Value phase = LLVM::LoadOp::create(b, b.getI32Type(), cursor.phase);
  Value wraps = b.equals(slot, channel.getStages() - 1);
  LLVM::StoreOp::create(b, b.select(wraps, b.i32(0), b.add(slot, 1)),
                        cursor.slot);
  LLVM::StoreOp::create(b, b.select(wraps, b.flip(phase, 1), phase),
                        cursor.phase);
  return {slot, phase};
}

void Emitter::setBuffers(ValueRange buffers, ChannelOp channel, Value slot) {
  for (auto [index, buffer] : llvm::enumerate(buffers))
    lowered[buffer] = {b.add(
        getSharedAddress(*channel.getOffset() + channel.getBufferOffset(index)),
        b.mul(slot, channel.getBufferStride(index)))};
}

void Emitter::lower(AcquireOp op) {
  auto ring = op.getChannel().getDefiningOp<ChannelOp>();
  Channel &channel = channels[ring];
  auto [slot, phase] = advance(channel.acquired, ring);
  setBuffers(op.getBuffers(), ring, slot);
  channel.filling = getBarrier(ring, slot, true);
  // A warp that fills nothing could fall a whole phase behind, and miss it.
  Value isEmpty = getBarrier(ring, slot, false);
  b.when(channel.copies ? Value() : role.isFirstWarp,
         [&] { simt::MbarrierWaitOp::create(b, isEmpty, phase); });
  if (!channel.tmaBytes)
    return;
  channel.isIssuer = b.both(simt::ElectOp::create(b), role.isFirstWarp);
  simt::MbarrierArriveOp::create(b, channel.filling, b.i32(channel.tmaBytes),
                                 Value(), channel.isIssuer);
}

void Emitter::lower(CommitOp op) {
  Channel &channel = channels[op.getChannel()];
  if (channel.copies)
    simt::CopyAsyncArriveOp::create(b, channel.filling);
}

void Emitter::lower(WaitOp op) {
  auto ring = op.getChannel().getDefiningOp<ChannelOp>();
  Channel &channel = channels[ring];
  auto [slot, phase] = advance(channel.awaited, ring);
  setBuffers(op.getBuffers(), ring, slot);
  simt::MbarrierWaitOp::create(b, getBarrier(ring, slot, true), phase);
  if (channel.copies && channel.hasAsyncReader)
    simt::FenceOp::create(b, simt::FenceKind::AsyncShared);
}

void Emitter::lower(ReleaseOp op) {
  auto ring = op.getChannel().getDefiningOp<ChannelOp>();
  Channel &channel = channels[ring];
  Value barrier =
      getBarrier(ring, advance(channel.released, ring).first, false);
  if (channel.hasThreadReader && channel.tmaBytes)
    simt::FenceOp::create(b, simt::FenceKind::AsyncShared);
  simt::WarpSyncOp::create(b);
  // In a pair, either producer may write this block's slot.
  Value lane = b.mask(role.thread, warpSize - 1);
  simt::MbarrierArriveOp::create(
      b, barrier, Value(), plan.getCluster() > 1 ? b.mask(lane, 1) : Value(),
      b.isBelow(lane, plan.getCluster()));
}

// Each warpgroup has a barrier, which it shares with the one before it.

void Emitter::lower(TakeTurnOp) {
  Value own = b.add(b.shiftRight(role.warp, 2), firstTurnBarrier);
  simt::BarrierOp::create(b, own, 2 * warpgroupWarps * warpSize);
}

void Emitter::lower(PassTurnOp) {
  Value next = b.add(b.shiftRight(role.warp, 2), 1);
  next =
      b.select(b.equals(next, role.numWarps / warpgroupWarps), b.i32(0), next);
  simt::BarrierArriveOp::create(b, b.add(next, firstTurnBarrier),
                                2 * warpgroupWarps * warpSize);
}
