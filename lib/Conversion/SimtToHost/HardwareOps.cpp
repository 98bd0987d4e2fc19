// The emulator call that stands for each hardware op.

#include "CallBuilder.h"

#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::host;

// Enumerators cross to the emulator as their numbers.
static_assert(int(simt::SpecialRegister::ClusterRank) ==
              int(emu::Register::ClusterRank));
static_assert(int(simt::AtomicKind::Cas) == int(emu::AtomicKind::Cas));
static_assert(int(simt::ShuffleKind::Down) == int(emu::ShuffleKind::Down));
static_assert(int(simt::MmaType::F64) == int(emu::Format::F64));

static Argument valueOr(Value value, uint32_t absent) {
  return value ? Argument(value) : Argument(absent);
}

template <typename Op> static Argument isOn(Op op) {
  return valueOr(op.getPredicate(), 1);
}

/// Calls a function that gives nothing.
static Results run(CallBuilder &b, StringRef name,
                   ArrayRef<Argument> arguments = {}) {
  b.callEmulator(name, {}, arguments);
  return {};
}

static Results getWord(CallBuilder &b, StringRef name,
                       ArrayRef<Argument> arguments = {}) {
  return {b.callEmulator(name, b.getI32Type(), arguments)};
}

static Results lower(CallBuilder &b, simt::SpecialRegisterOp op) {
  return getWord(b, "specialRegister", {op.getKind()});
}

static Results lower(CallBuilder &b, simt::SharedBaseOp) {
  return getWord(b, "sharedBase");
}

// Memory. The host orders accesses as strongly as acquire and release ask.

static Results lower(CallBuilder &b, simt::LoadOp op) {
  bool weak = op.getOrder() == simt::MemoryOrder::Weak;
  Value address =
      b.callEmulator(weak ? "loadGlobal" : "pollGlobal", b.getPointerType(),
                     {b.getSite(), op.getPointer(),
                      simt::getAccessBytes(op.getType()), isOn(op)});
  Value value = LLVM::LoadOp::create(b, op.getType(), address);
  if (Value on = op.getPredicate())
    value = LLVM::SelectOp::create(b, on, value, op.getFallback());
  return {value};
}

template <typename Op, typename... Place>
static Results store(CallBuilder &b, StringRef name, Op op, Place... place) {
  unsigned bytes = simt::getAccessBytes(op.getValue().getType());
  LLVM::StoreOp::create(
      b, op.getValue(),
      b.callEmulator(name, b.getPointerType(),
                     {b.getSite(), place..., bytes, isOn(op)}));
  return {};
}

static Results lower(CallBuilder &b, simt::StoreOp op) {
  return store(b, "storeGlobal", op, op.getPointer());
}

static Results lower(CallBuilder &b, simt::StoreSharedOp op) {
  if (op.getRank())
    return store(b, "storeRemote", op, op.getAddress(), op.getRank());
  return store(b, "storeShared", op, op.getAddress());
}

static Results lower(CallBuilder &b, simt::LoadSharedOp op) {
  Value address = b.callEmulator(
      "loadShared", b.getPointerType(),
      {b.getSite(), op.getAddress(), simt::getAccessBytes(op.getType())});
  return {LLVM::LoadOp::create(b, op.getType(), address)};
}

static Results lower(CallBuilder &b, simt::AtomicOp op) {
  Type type = op.getType();
  Value bits = b.toBits(op.getValue());
  Value expected = op.getExpected() ? b.toBits(op.getExpected()) : bits;
  Value old = b.callEmulator("atomic", b.getI64Type(),
                             {b.getSite(), op.getKind(), getFormat(type),
                              simt::getAccessBytes(type), op.getPointer(), bits,
                              expected, isOn(op)});
  return {b.fromBits(old, type)};
}

static Results lower(CallBuilder &b, simt::FenceOp op) {
  if (op.getKind() == simt::FenceKind::MbarrierInit)
    return {};
  return run(b, "asyncFence");
}

// Barriers and warps.

static Results lower(CallBuilder &b, simt::BarrierOp op) {
  return run(b, "barrier", {b.getSite(), op.getId(), op.getThreads()});
}

static Results lower(CallBuilder &b, simt::BarrierArriveOp op) {
  return run(b, "barrierArrive", {b.getSite(), op.getId(), op.getThreads()});
}

static Results lower(CallBuilder &b, simt::ClusterBarrierOp) {
  return run(b, "clusterBarrier", {b.getSite()});
}

static Results lower(CallBuilder &b, simt::SetRegistersOp op) {
  simt::LaunchAttr launch =
      simt::getLaunch(op->getParentOfType<func::FuncOp>());
  unsigned minBlocks = launch ? std::max(launch.getMinBlocks(), 1u) : 1;
  return run(b, "setRegisters",
             {b.getSite(), op.getCount(), op.getIncrease(), minBlocks});
}

static Results lower(CallBuilder &b, simt::WarpSyncOp) {
  return run(b, "warpSync", {b.getSite()});
}

static Results lower(CallBuilder &b, simt::ElectOp op) {
  return {b.fromBits(getWord(b, "elect", {b.getSite()})[0], op.getType())};
}

static Results lower(CallBuilder &b, simt::ShuffleOp op) {
  return getWord(b, "shuffle",
                 {b.getSite(), op.getKind(), op.getValue(), op.getLane()});
}

static Results lower(CallBuilder &b, simt::MbarrierInitOp op) {
  return run(b, "mbarrierInit",
             {b.getSite(), op.getAddress(), op.getCount(), isOn(op)});
}

static Results lower(CallBuilder &b, simt::MbarrierArriveOp op) {
  return run(b, "mbarrierArrive",
             {b.getSite(), op.getAddress(), valueOr(op.getBytes(), 0),
              valueOr(op.getRank(), emu::absent), isOn(op)});
}

static Results lower(CallBuilder &b, simt::MbarrierWaitOp op) {
  return run(b, "mbarrierWait", {b.getSite(), op.getAddress(), op.getParity()});
}

// Asynchronous copies. A map is read by position: by now it is a pointer, which
// its typed accessor would refuse.

static Results lower(CallBuilder &b, simt::TmaLoadOp op) {
  return run(b, "tmaLoad",
             {b.getSite(), op->getOperand(0), op.getDestination(),
              op.getMbarrier(), op.getCoordinates().size(),
              b.spill(op.getCoordinates()),
              valueOr(op.getMulticast(), emu::absent), isOn(op)});
}

static Results lower(CallBuilder &b, simt::TmaStoreOp op) {
  return run(b, "tmaStore",
             {b.getSite(), op->getOperand(0), op.getSource(),
              op.getCoordinates().size(), b.spill(op.getCoordinates()),
              isOn(op)});
}

static Results lower(CallBuilder &b, simt::TmaCommitOp) {
  return run(b, "tmaCommit");
}

static Results lower(CallBuilder &b, simt::TmaWaitOp op) {
  return run(b, "tmaWait", {b.getSite(), op.getPending(), op.getReadOnly()});
}

static Results lower(CallBuilder &b, simt::CopyAsyncOp op) {
  return run(b, "copyAsync",
             {b.getSite(), op.getDestination(), op.getSource(), op.getBytes()});
}

static Results lower(CallBuilder &b, simt::CopyAsyncArriveOp op) {
  return run(b, "copyAsyncArrive", {b.getSite(), op.getMbarrier()});
}

// Tensor cores. Accumulators are read by position, like tensor maps.

static Results lower(CallBuilder &b, simt::LoadMatrixOp op) {
  run(b, "loadMatrix",
      {b.getSite(), op.getNumResults(), op.getTranspose(), op.getAddress(),
       b.spill({})});
  return b.reload(op.getResultTypes());
}

static Results lower(CallBuilder &b, simt::StoreMatrixOp op) {
  return run(b, "storeMatrix",
             {b.getSite(), op.getValues().size(), op.getTranspose(),
              op.getAddress(), b.spill(op.getValues())});
}

static Results lower(CallBuilder &b, simt::MmaSyncOp op) {
  run(b, "mmaSync",
      {b.getSite(), op.getAType(), op.getBType(), b.spill(op.getOperands())});
  return b.reload(op.getResultTypes());
}

static Results lower(CallBuilder &b, simt::WgmmaBeginOp op) {
  return getWord(b, "wgmmaBegin",
                 {b.getSite(), op.getValues().size(), b.spill(op.getValues())});
}

static Results lower(CallBuilder &, simt::PinOp op) { return op.getValues(); }

static Results lower(CallBuilder &b, simt::WgmmaFenceOp) {
  return run(b, "wgmmaFence");
}

static Results lower(CallBuilder &b, simt::WgmmaOp op) {
  bool accumulates = !op.getAccumulatorMutable().empty();
  uint32_t flags = op.getTransposeA() * emu::TransposeA |
                   op.getTransposeB() * emu::TransposeB |
                   (op.getA().size() > 1) * emu::RegisterA |
                   accumulates * emu::Accumulate;
  return getWord(b, "wgmma",
                 {b.getSite(), flags, op.getAType(), op.getBType(),
                  op.getType().getCount(),
                  valueOr(accumulates ? op->getOperand(0) : Value(), 0),
                  b.spill(op.getA()), op.getB()});
}

static Results lower(CallBuilder &b, simt::WgmmaCommitOp) {
  return run(b, "wgmmaCommit");
}

static Results lower(CallBuilder &b, simt::WgmmaWaitOp op) {
  return run(b, "wgmmaWait", {b.getSite(), op.getPending()});
}

static Results lower(CallBuilder &b, simt::WgmmaEndOp op) {
  run(b, "wgmmaEnd", {b.getSite(), op->getOperand(0), b.spill({})});
  return b.reload(op.getResultTypes());
}

std::optional<Results> host::lowerHardwareOp(CallBuilder &b, Operation *op) {
  using namespace simt;
  if (!isa<SimtDialect>(op->getDialect()))
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Results>>(op)
      .Case<SpecialRegisterOp, SharedBaseOp, LoadOp, StoreOp, LoadSharedOp,
            StoreSharedOp, AtomicOp, FenceOp, BarrierOp, BarrierArriveOp,
            ClusterBarrierOp, SetRegistersOp, WarpSyncOp, ElectOp, ShuffleOp,
            MbarrierInitOp, MbarrierArriveOp, MbarrierWaitOp, TmaLoadOp,
            TmaStoreOp, TmaCommitOp, TmaWaitOp, CopyAsyncOp, CopyAsyncArriveOp,
            LoadMatrixOp, StoreMatrixOp, MmaSyncOp, WgmmaBeginOp, PinOp,
            WgmmaFenceOp, WgmmaOp, WgmmaCommitOp, WgmmaWaitOp, WgmmaEndOp>(
          [&](auto typed) { return lower(b, typed); })
      .Case<MemoryFenceOp, TmaPrefetchMapOp>([](auto) { return Results(); })
      .Default(std::nullopt);
}
