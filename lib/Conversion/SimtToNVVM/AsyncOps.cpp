// Lowers asynchronous copies and mbarriers. They are inline PTX because most
// take a predicate, and all take shared addresses as integers.

#include "PtxBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;

static constexpr uint64_t debugWaitNanoseconds = 10'000'000'000;

static Values lower(PtxBuilder &b, simt::MbarrierInitOp op) {
  InlinePtx ptx(b);
  std::string address = ptx.address(op.getAddress());
  return ptx.emit(ptx.guard(op.getPredicate()) + "mbarrier.init.shared.b64 " +
                  address + ", " + Twine(op.getCount()) + ";");
}

static Values lower(PtxBuilder &b, simt::MbarrierArriveOp op) {
  Value barrier = op.getAddress();
  if (op.getRank())
    barrier = b.getClusterAddress(barrier, op.getRank());
  InlinePtx ptx(b);
  std::string operands = ptx.address(barrier);
  if (op.getBytes())
    operands += ", " + ptx.operand(op.getBytes());
  return ptx.emit(ptx.guard(op.getPredicate()) + "mbarrier.arrive" +
                  (op.getBytes() ? ".expect_tx" : "") +
                  (op.getRank() ? ".shared::cluster" : ".shared") + ".b64 _, " +
                  operands + ";");
}

static Values lower(PtxBuilder &b, simt::MbarrierWaitOp op) {
  InlinePtx ptx(b);
  std::string operands = ptx.address(op.getAddress());
  operands += ", " + ptx.operand(op.getParity());
  // Only try_wait suspends the thread; before sm_90 the wait is a plain spin.
  std::string poll = "WAIT_${:uid}:\n\tmbarrier." +
                     std::string(b.arch >= 90 ? "try_wait" : "test_wait") +
                     ".parity.shared.b64 %done, " + operands + ";\n\t";
  constexpr StringLiteral repeat = "@!%done bra WAIT_${:uid};\n\t}";
  if (!b.debugWaits)
    return ptx.emit("{\n\t.reg .pred %done;\n" + poll + repeat);
  return ptx.emit("{\n\t.reg .pred %done, %late;\n\t"
                  ".reg .u64 %deadline, %now;\n\t"
                  "mov.u64 %deadline, %globaltimer;\n\t"
                  "add.u64 %deadline, %deadline, " +
                  Twine(debugWaitNanoseconds) + ";\n" + poll +
                  "mov.u64 %now, %globaltimer;\n\t"
                  "setp.gt.and.u64 %late, %now, %deadline, !%done;\n\t"
                  "@%late trap;\n\t" +
                  repeat);
}

/// "[map, {coordinates}]". The map is a pointer by now, so it is read untyped.
static std::string getBox(InlinePtx &ptx, OpOperand &map,
                          ValueRange coordinates) {
  std::string box = "[" + ptx.operand(map.get()) + ", ";
  return box + ptx.operands(coordinates, /*braces=*/true) + "]";
}

static Values lower(PtxBuilder &b, simt::TmaLoadOp op) {
  InlinePtx ptx(b);
  std::string operands = ptx.address(op.getDestination());
  operands += ", " + getBox(ptx, op.getMapMutable(), op.getCoordinates());
  operands += ", " + ptx.address(op.getMbarrier());
  if (op.getMulticast())
    operands += ", " + ptx.operand(op.getMulticast());
  return ptx.emit(
      ptx.guard(op.getPredicate()) + "cp.async.bulk.tensor." +
      Twine(op.getCoordinates().size()) +
      "d.shared::" + (b.arch == 120 && !op.getMulticast() ? "cta" : "cluster") +
      ".global.mbarrier::complete_tx::bytes" +
      (op.getMulticast() ? ".multicast::cluster " : " ") + operands + ";");
}

static Values lower(PtxBuilder &b, simt::TmaStoreOp op) {
  InlinePtx ptx(b);
  std::string operands = getBox(ptx, op.getMapMutable(), op.getCoordinates());
  operands += ", " + ptx.address(op.getSource());
  return ptx.emit(ptx.guard(op.getPredicate()) + "cp.async.bulk.tensor." +
                  Twine(op.getCoordinates().size()) +
                  "d.global.shared::cta.bulk_group " + operands + ";");
}

static Values lower(PtxBuilder &b, simt::TmaCommitOp) {
  return b.emit("cp.async.bulk.commit_group;");
}

static Values lower(PtxBuilder &b, simt::TmaWaitOp op) {
  return b.emit(Twine("cp.async.bulk.wait_group") +
                (op.getReadOnly() ? ".read " : " ") + Twine(op.getPending()) +
                ";");
}

static Values lower(PtxBuilder &b, simt::TmaPrefetchMapOp op) {
  InlinePtx ptx(b);
  return ptx.emit("prefetch.tensormap " +
                  ptx.address(op.getMapMutable().get()) + ";");
}

static Values lower(PtxBuilder &b, simt::CopyAsyncOp op) {
  InlinePtx ptx(b);
  std::string operands = ptx.address(op.getDestination());
  operands += ", " + ptx.address(op.getSource());
  operands += ", 16, " + ptx.operand(op.getBytes());
  return ptx.emit("cp.async.cg.shared.global " + operands + ";");
}

static Values lower(PtxBuilder &b, simt::CopyAsyncArriveOp op) {
  InlinePtx ptx(b);
  return ptx.emit("cp.async.mbarrier.arrive.noinc.shared.b64 " +
                  ptx.address(op.getMbarrier()) + ";");
}

Lowered ptx::lowerAsyncOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<MbarrierInitOp, MbarrierArriveOp, MbarrierWaitOp, TmaLoadOp,
            TmaStoreOp, TmaCommitOp, TmaWaitOp, TmaPrefetchMapOp, CopyAsyncOp,
            CopyAsyncArriveOp>([&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
