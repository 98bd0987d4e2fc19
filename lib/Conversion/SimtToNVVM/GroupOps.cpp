// Lowers votes, matches, and the barriers of whole blocks and grids.

#include "PtxBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;

static Values syncThreads(PtxBuilder &b) {
  return b.callIntrinsic("barrier.cta.sync.aligned.all", {}, b.getInteger(0));
}

static Values lower(PtxBuilder &b, simt::SyncThreadsOp) {
  return syncThreads(b);
}

static Values lower(PtxBuilder &b, simt::SyncThreadsReduceOp op) {
  bool counts = op.getKind() == simt::BarrierReduction::Count;
  StringRef name = counts ? "popc" : stringifyEnum(op.getKind());
  Values result = b.callIntrinsic("barrier.cta.red." + name + ".aligned.all",
                                  b.getIntegerType(counts ? 32 : 1),
                                  {b.getInteger(0), op.getPredicate()});
  if (counts)
    return result;
  return {LLVM::ZExtOp::create(b, op.getType(), result.front())};
}

/// The driver gives a cooperative launch a zeroed counter, 4 bytes past the
/// address in two environment registers. One thread of each block adds 1, but
/// the first block's makes the sum 2^31, so the top bit flips when all have
/// come. In any other launch the address is null.
static Values lower(PtxBuilder &b, simt::GridSyncOp) {
  syncThreads(b);
  b.emit(R"({
	.reg .pred p;
	.reg .b32 a, b, c, amount;
	.reg .b64 counter;
	mov.u32 a, %tid.x;
	mov.u32 b, %tid.y;
	mov.u32 c, %tid.z;
	lop3.b32 a, a, b, c, 0xfe;
	setp.ne.u32 p, a, 0;
	@p bra DONE;
	mov.u32 a, %envreg1;
	mov.u32 b, %envreg2;
	mov.b64 counter, {b, a};
	setp.eq.u64 p, counter, 0;
	@p trap;
	mov.u32 a, %nctaid.x;
	mov.u32 b, %nctaid.y;
	mov.u32 c, %nctaid.z;
	mul.lo.u32 a, a, b;
	mul.lo.u32 a, a, c;
	sub.u32 amount, 0x80000001, a;
	mov.u32 a, %ctaid.x;
	mov.u32 b, %ctaid.y;
	mov.u32 c, %ctaid.z;
	lop3.b32 a, a, b, c, 0xfe;
	setp.eq.u32 p, a, 0;
	selp.u32 amount, amount, 1, p;
	atom.release.gpu.add.u32 a, [counter+4], amount;
WAIT:
	ld.acquire.gpu.u32 b, [counter+4];
	xor.b32 b, a, b;
	setp.ge.s32 p, b, 0;
	@p bra WAIT;
DONE:
	})");
  // The first warp's lanes may not have come together again.
  return b.callIntrinsic("barrier.cta.sync.all", {}, b.getInteger(0));
}

static Values lower(PtxBuilder &b, simt::GridDependencyOp op) {
  if (b.arch < 90)
    return {};
  return b.emit("griddepcontrol." + stringifyEnum(op.getKind()) + ";");
}

static Values lower(PtxBuilder &b, simt::VoteOp op) {
  return b.callIntrinsic("vote." + stringifyEnum(op.getKind()) + ".sync",
                         op.getType(), op.getOperands());
}

static Values lower(PtxBuilder &b, simt::MatchOp op) {
  std::string type = op.getValue().getType().isInteger(32) ? "i32" : "i64";
  if (!op.getAll())
    return b.callIntrinsic("match.any.sync." + type, op.getType(),
                           op.getOperands());
  Type pair = LLVM::LLVMStructType::getLiteral(b.getContext(),
                                               {op.getType(), b.getI1Type()});
  return {
      b.callIntrinsic("match.all.sync." + type + "p", pair, op.getOperands())
          .front()};
}

static Values lower(PtxBuilder &b, simt::ActiveMaskOp op) {
  return b.callIntrinsic("activemask", op.getType());
}

static Values lower(PtxBuilder &b, simt::SleepOp op) {
  // As a barrier to the optimizer, it lets a loop wait on ordinary loads.
  InlinePtx ptx(b);
  return ptx.emit("nanosleep.u32 " + ptx.operand(op.getNanoseconds()) + ";");
}

Lowered ptx::lowerGroupOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<SyncThreadsOp, SyncThreadsReduceOp, GridSyncOp, GridDependencyOp,
            VoteOp, MatchOp, ActiveMaskOp, SleepOp>(
          [&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
