// Lowers special registers, barriers, fences and warp collectives.

#include "PtxBuilder.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;

static constexpr int64_t allLanes = -1;

template <typename Op> static Value read(PtxBuilder &b) {
  return Op::create(b, b.getI32Type());
}

static Value readDynamicSharedBytes(PtxBuilder &b) {
  return InlinePtx(b, b.getI32Type())
      .emitBundle("mov.u32 $0, %dynamic_smem_size;", InlinePtx::Pure);
}

static Value getMask(PtxBuilder &b, Value mask) {
  return mask ? mask : b.getInteger(allLanes);
}

/// In a kernel, the block's size bounds the index, and masks on it fold away.
static Value readThreadIndex(PtxBuilder &b, LLVM::LLVMFuncOp kernel) {
  auto index = NVVM::ThreadIdXOp::create(b, b.getI32Type());
  if (kernel)
    if (auto sizes = kernel->getAttrOfType<DenseI32ArrayAttr>(
            NVVM::NVVMDialect::getReqntidAttrName()))
      index.setRangeAttr(b.getAttr<LLVM::ConstantRangeAttr>(32, 0, sizes[0]));
  return index;
}

static Values lower(PtxBuilder &b, simt::SpecialRegisterOp op) {
  using namespace NVVM;
  // In the order of SpecialRegister.
  static constexpr Value (*readers[])(ptx::PtxBuilder &) = {
      read<ThreadIdXOp>,         read<ThreadIdYOp>,
      read<ThreadIdZOp>,         read<BlockIdXOp>,
      read<BlockIdYOp>,          read<BlockIdZOp>,
      read<BlockDimXOp>,         read<BlockDimYOp>,
      read<BlockDimZOp>,         read<GridDimXOp>,
      read<GridDimYOp>,          read<GridDimZOp>,
      read<ClusterId>,           read<LaneIdOp>,
      readDynamicSharedBytes,    read<ClusterDimBlocksXOp>,
      read<ClusterDimBlocksYOp>, read<ClusterDimBlocksZOp>};
  if (op.getKind() == simt::SpecialRegister::Multiprocessors)
    return {read<SmDimOp>(b)};
  if (op.getKind() >= simt::SpecialRegister::ClusterDimX && b.arch < 90)
    return {b.getInteger(1)};
  if (op.getKind() == simt::SpecialRegister::ClusterRank && b.arch < 90)
    return {b.getInteger(0)};
  if (op.getKind() == simt::SpecialRegister::ThreadX)
    return {readThreadIndex(b, op->getParentOfType<LLVM::LLVMFuncOp>())};
  return {readers[llvm::to_underlying(op.getKind())](b)};
}

static Values lower(PtxBuilder &b, simt::SetRegistersOp op) {
  if (b.arch != 90)
    return {};
  return b.emit(Twine("setmaxnreg.") + (op.getIncrease() ? "inc" : "dec") +
                ".sync.aligned.u32 " + Twine(op.getCount()) + ";");
}

static Values lower(PtxBuilder &b, simt::BarrierOp op) {
  NVVM::BarrierOp::create(b, Type(), op.getId(), b.getInteger(op.getThreads()),
                          NVVM::BarrierReductionAttr(), Value());
  return {};
}

static Values lower(PtxBuilder &b, simt::BarrierArriveOp op) {
  // Upstream's op for this has no translation to LLVM IR.
  InlinePtx ptx(b);
  return ptx.emit("bar.arrive " + ptx.operand(op.getId()) + ", " +
                  Twine(op.getThreads()) + ";");
}

static Values lower(PtxBuilder &b, simt::WarpSyncOp op) {
  NVVM::SyncWarpOp::create(b, getMask(b, op.getMask()));
  return {};
}

static Values lower(PtxBuilder &b, simt::ClusterBarrierOp) {
  NVVM::ClusterArriveOp::create(b, /*aligned=*/UnitAttr());
  NVVM::ClusterWaitOp::create(b, /*aligned=*/UnitAttr());
  return {};
}

static Values lower(PtxBuilder &b, simt::FenceOp op) {
  // In the order of FenceKind.
  static constexpr StringLiteral fences[] = {
      "fence.proxy.async.shared::cta;", "fence.proxy.async;",
      "fence.mbarrier_init.release.cluster;"};
  if (b.arch < 90)
    return {};
  return b.emit(fences[llvm::to_underlying(op.getKind())]);
}

static Values lower(PtxBuilder &b, simt::MemoryFenceOp op) {
  // In the order of MemoryScope.
  static constexpr StringLiteral levels[] = {"cta", "gl", "gl", "sys"};
  if (op.getSequential())
    return b.emit("membar." + levels[llvm::to_underlying(op.getScope())] + ";");
  return b.emit("fence.acq_rel" + b.getScopeSuffix(op.getScope()) + ";");
}

static Values lower(PtxBuilder &b, simt::ShuffleOp op) {
  using enum NVVM::ShflKind;
  // In the order of ShuffleKind.
  static constexpr NVVM::ShflKind kinds[] = {idx, bfly, up, down};
  NVVM::ShflKind kind = kinds[llvm::to_underlying(op.getKind())];
  Value lastLane = b.getInteger(kind == up ? 0 : 31);
  return {NVVM::ShflOp::create(b, op.getType(), getMask(b, op.getMask()),
                               op.getValue(), op.getLane(), lastLane, kind,
                               UnitAttr())};
}

static Values lower(PtxBuilder &b, simt::ElectOp op) {
  if (b.arch >= 90)
    return {NVVM::ElectSyncOp::create(b, op.getType(), Value())};
  NVVM::SyncWarpOp::create(b, b.getInteger(allLanes));
  return {LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::eq,
                               read<NVVM::LaneIdOp>(b), b.getInteger(0))};
}

Lowered ptx::lowerThreadOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<SpecialRegisterOp, SetRegistersOp, BarrierOp, BarrierArriveOp,
            WarpSyncOp, ClusterBarrierOp, FenceOp, MemoryFenceOp, ShuffleOp,
            ElectOp>([&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
