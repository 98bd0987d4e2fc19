// Lowers the tensor core ops.
//
// A wgmma reads and writes registers while later instructions run. If anything
// touches those registers between the fence and the wait, ptxas serializes the
// products. LLVM keeps inline PTX with side effects in order, so values pass
// through an empty piece of it on their way in and out: that holds their
// computation above the fence and their uses below the wait.

#include "PtxBuilder.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;
using simt::MmaType;

static constexpr unsigned bytesOfK = 32;

static std::string getShape(unsigned m, unsigned n, MmaType type) {
  return (".m" + Twine(m) + "n" + Twine(n) + "k" +
          Twine(bytesOfK / getByteWidth(type)))
      .str();
}

static StringRef getSumSuffix(Type type) {
  if (type.isF64())
    return ".f64";
  return type.isF32() ? ".f32" : ".s32";
}

/// Such as ".f32.bf16.bf16".
static std::string getTypeSuffix(Type sum, MmaType a, MmaType b) {
  return (getSumSuffix(sum) + "." + stringifyEnum(a) + "." + stringifyEnum(b))
      .str();
}

static Values lower(PtxBuilder &b, simt::MmaSyncOp op) {
  Type sum = op.getC().front().getType();
  InlinePtx ptx(b, op.getResultTypes());
  std::string operands = ptx.results();
  for (ValueRange matrix : {op.getA(), op.getB(), op.getC()})
    operands += ", " + ptx.operands(matrix, /*braces=*/true);
  return ptx.emit(
      "mma.sync.aligned" + getShape(sum.isF64() ? 8 : 16, 8, op.getAType()) +
          ".row.col" + getTypeSuffix(sum, op.getAType(), op.getBType()) +
          getSumSuffix(sum) + " " + operands + ";",
      InlinePtx::Ordered);
}

static Value pin(PtxBuilder &b, ValueRange values) {
  InlinePtx ptx(b, values.getTypes());
  ptx.initializeResults(values);
  return ptx.emitBundle("");
}

static Values lower(PtxBuilder &b, simt::WgmmaBeginOp op) {
  return {pin(b, op.getValues())};
}

static Values lower(PtxBuilder &b, simt::PinOp op) {
  return op.getValues().empty() ? Values() : b.unbundle(pin(b, op.getValues()));
}

// Accumulators are structs by now, so they are read through untyped accessors.
static Values lower(PtxBuilder &b, simt::WgmmaEndOp op) {
  return b.unbundle(pin(b, b.unbundle(op->getOperand(0))));
}

static Value getAccumulator(simt::WgmmaOp op) {
  return simt::WgmmaOp::Adaptor(op).getAccumulator();
}

/// Whether `op` is a wgmma whose result only the one right after it takes.
static bool isContinued(Operation *op) {
  return isa_and_nonnull<simt::WgmmaOp>(op) && op->hasOneUse() &&
         *op->user_begin() == op->getNextNode() &&
         isa<simt::WgmmaOp>(op->getNextNode());
}

// A chain of products becomes one piece of PTX, at its last op. LLVM takes long
// over each piece that has so many operands.
static Values lower(PtxBuilder &b, simt::WgmmaOp last) {
  SmallVector<simt::WgmmaOp> chain = {last};
  while (isContinued(chain.back()->getPrevNode()))
    chain.push_back(cast<simt::WgmmaOp>(chain.back()->getPrevNode()));
  ArrayRef<Type> sums =
      cast<LLVM::LLVMStructType>(last->getResultTypes().front()).getBody();
  InlinePtx ptx(b, sums);
  if (Value accumulator = getAccumulator(chain.back()))
    ptx.initializeResults(b.unbundle(accumulator));

  auto flag = [](bool isSet) { return isSet ? ", 1" : ", 0"; };
  SmallVector<std::string> lines;
  for (simt::WgmmaOp op : llvm::reverse(chain)) {
    std::string operands = ptx.results() + ", " + ptx.operands(op.getA());
    operands +=
        ", " + ptx.operand(op.getB()) + flag(getAccumulator(op) != nullptr);
    if (sums.front().isF32())
      operands += ", 1, 1"; // Neither A nor B is negated.
    if (getByteWidth(op.getAType()) == 2) {
      if (op.getA().size() == 1)
        operands += flag(op.getTransposeA());
      operands += flag(op.getTransposeB());
    }
    lines.push_back("wgmma.mma_async.sync.aligned" +
                    getShape(64, 2 * sums.size(), op.getAType()) +
                    getTypeSuffix(sums.front(), op.getAType(), op.getBType()) +
                    " " + operands + ";");
  }
  Value result = ptx.emitBundle(llvm::join(lines, "\n\t"));
  last->dropAllReferences();
  for (simt::WgmmaOp op : llvm::drop_begin(chain))
    op.erase();
  return {result};
}

static Values lower(PtxBuilder &b, simt::WgmmaFenceOp) {
  return b.emit("wgmma.fence.sync.aligned;");
}

static Values lower(PtxBuilder &b, simt::WgmmaCommitOp) {
  return b.emit("wgmma.commit_group.sync.aligned;");
}

static Values lower(PtxBuilder &b, simt::WgmmaWaitOp op) {
  // This only bumps a profiler's counter, but ptxas moves nothing across it.
  if (op.getAnchored())
    b.emit("pmevent 0;");
  return b.emit("wgmma.wait_group.sync.aligned " + Twine(op.getPending()) +
                ";");
}

Lowered ptx::lowerMmaOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  if (isContinued(op))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<MmaSyncOp, WgmmaBeginOp, PinOp, WgmmaEndOp, WgmmaOp, WgmmaFenceOp,
            WgmmaCommitOp, WgmmaWaitOp>(
          [&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
