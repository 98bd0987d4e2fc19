// Lowers loads, stores and atomics.
//
// A plain access becomes LLVM's own, which the optimizer understands. One with
// a predicate or an order is inline PTX: LLVM would branch around it, and a run
// of loads would then wait for each other.

#include "PtxBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;
using simt::AtomicKind;
using simt::MemoryOrder;

namespace {
/// How one instruction moves a value: as up to four integer words.
class Access {
public:
  Access(PtxBuilder &b, Type type)
      : b(b), type(type), bits(8 * simt::getAccessBytes(type)) {
    unsigned scalarBits = getElementTypeOrSelf(type).getIntOrFloatBitWidth();
    wordBits = std::min(bits, std::max(scalarBits, 32U));
  }

  unsigned getBytes() const { return bits / 8; }

  /// The type that LLVM loads or stores.
  Type getMemoryType() const {
    Type word = b.getIntegerType(wordBits);
    return getCount() == 1 ? word : VectorType::get(getCount(), word);
  }

  /// Such as ".v4.b32".
  std::string getSuffix() const {
    return (getCount() == 1 ? "" : ".v" + std::to_string(getCount())) + ".b" +
           std::to_string(wordBits);
  }

  /// PTX has no 8-bit registers.
  SmallVector<Type> getRegisterTypes() const {
    return SmallVector<Type>(getCount(),
                             b.getIntegerType(std::max(wordBits, 16U)));
  }

  Values toRegisters(Value value) const {
    Value words = b.bitcast(value, getMemoryType());
    if (bits == 8)
      words = LLVM::ZExtOp::create(b, b.getI16Type(), words);
    return b.getElements(words);
  }

  Value fromRegisters(ValueRange registers) const {
    Value words = b.fromElements(registers, getMemoryType());
    if (bits == 8)
      words = LLVM::TruncOp::create(b, b.getI8Type(), words);
    return b.bitcast(words, type);
  }

private:
  unsigned getCount() const { return bits / wordBits; }

  PtxBuilder &b;
  Type type;
  unsigned bits;
  unsigned wordBits;
};
} // namespace

/// Such as ".acquire.gpu".
static std::string getOrderSuffix(PtxBuilder &b, MemoryOrder order,
                                  simt::MemoryScope scope) {
  if (order == MemoryOrder::Weak)
    return "";
  return ("." + stringifyEnum(order) + b.getScopeSuffix(scope)).str();
}

template <typename Op> static bool isPlain(Op op) {
  return !mayBeFalse(op.getPredicate()) && op.getOrder() == MemoryOrder::Weak &&
         op.getCache() == simt::CacheHint::None;
}

/// The op's pointer, as a global one if it has a cache hint.
template <typename Op> static Value getPointer(PtxBuilder &b, Op op) {
  if (op.getCache() == simt::CacheHint::None ||
      simt::isGlobalPointer(op.getPointer().getType()))
    return op.getPointer();
  return LLVM::AddrSpaceCastOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), simt::Global),
      op.getPointer());
}

static StringRef getSpaceSuffix(Value pointer) {
  return simt::isGlobalPointer(pointer.getType()) ? ".global" : "";
}

/// Such as ".relaxed.gpu.global" or ".global.cg".
template <typename Op>
static std::string getQualifiers(PtxBuilder &b, Op op, Value pointer) {
  std::string text = getOrderSuffix(b, op.getOrder(), op.getScope());
  text += getSpaceSuffix(pointer);
  if (op.getCache() != simt::CacheHint::None)
    text += ("." + stringifyEnum(op.getCache())).str();
  return text;
}

static Values emitPlainLoad(PtxBuilder &b, Type type, Value pointer,
                            bool readOnly) {
  Access access(b, type);
  Value words = LLVM::LoadOp::create(
      b, access.getMemoryType(), pointer, access.getBytes(),
      /*isVolatile=*/false, /*isNonTemporal=*/false, /*isInvariant=*/readOnly);
  return {b.bitcast(words, type)};
}

static Values emitPlainStore(PtxBuilder &b, Value value, Value pointer) {
  Access access(b, value.getType());
  LLVM::StoreOp::create(b, b.bitcast(value, access.getMemoryType()), pointer,
                        access.getBytes());
  return {};
}

static Values emitInlineStore(PtxBuilder &b, const Twine &opcode, Value value,
                              Value address, Value predicate) {
  Access access(b, value.getType());
  InlinePtx ptx(b);
  std::string operands = ptx.address(address);
  operands += ", " + ptx.operands(access.toRegisters(value));
  return ptx.emit(ptx.guard(predicate) + opcode + access.getSuffix() + " " +
                  operands + ";");
}

static Values lower(PtxBuilder &b, simt::LoadOp op) {
  if (isPlain(op))
    return emitPlainLoad(b, op.getType(), op.getPointer(), op.getReadOnly());
  Access access(b, op.getType());
  InlinePtx ptx(b, access.getRegisterTypes());
  if (mayBeFalse(op.getPredicate()))
    ptx.initializeResults(access.toRegisters(op.getFallback()));
  Value pointer = getPointer(b, op);
  std::string address = ptx.address(pointer);
  return {access.fromRegisters(ptx.emit(
      ptx.guard(op.getPredicate()) + "ld" + getQualifiers(b, op, pointer) +
      (op.getReadOnly() ? ".nc" : "") + access.getSuffix() + " " +
      ptx.results() + ", " + address + ";"))};
}

static Values lower(PtxBuilder &b, simt::StoreOp op) {
  if (isPlain(op))
    return emitPlainStore(b, op.getValue(), op.getPointer());
  Value pointer = getPointer(b, op);
  return emitInlineStore(b, "st" + getQualifiers(b, op, pointer), op.getValue(),
                         pointer, op.getPredicate());
}

static Values lower(PtxBuilder &b, simt::SharedBaseOp) {
  return {b.getSharedBase()};
}

static Values lower(PtxBuilder &b, simt::SharedAddressOp op) {
  Value pointer = LLVM::AddrSpaceCastOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), simt::Shared),
      op.getPointer());
  return {LLVM::PtrToIntOp::create(b, op.getType(), pointer)};
}

static Values lower(PtxBuilder &b, simt::LoadSharedOp op) {
  return emitPlainLoad(b, op.getType(), b.getSharedPointer(op.getAddress()),
                       /*readOnly=*/false);
}

static Values lower(PtxBuilder &b, simt::StoreSharedOp op) {
  if (op.getRank())
    return emitInlineStore(b, "st.shared::cluster", op.getValue(),
                           b.getClusterAddress(op.getAddress(), op.getRank()),
                           op.getPredicate());
  if (!mayBeFalse(op.getPredicate()))
    return emitPlainStore(b, op.getValue(),
                          b.getSharedPointer(op.getAddress()));
  return emitInlineStore(b, "st.shared", op.getValue(), op.getAddress(),
                         op.getPredicate());
}

namespace {
struct AtomicSpelling {
  /// The PTX operation on 32 and 64 bits, up to the width. Empty if none.
  StringLiteral opcode;
  LLVM::AtomicBinOp generic;
};
} // namespace

static const AtomicSpelling &getSpelling(AtomicKind kind) {
  using Op = LLVM::AtomicBinOp;
  // In the order of AtomicKind.
  static constexpr AtomicSpelling spellings[] = {
      {"add.u", Op::add},  {"add.f", Op::fadd},      {"min.s", Op::min},
      {"max.s", Op::max},  {"min.u", Op::umin},      {"max.u", Op::umax},
      {"", Op::fmin},      {"", Op::fmax},           {"and.b", Op::_and},
      {"or.b", Op::_or},   {"xor.b", Op::_xor},      {"exch.b", Op::xchg},
      {"cas.b", Op::xchg}, {"inc.u", Op::uinc_wrap}, {"dec.u", Op::udec_wrap}};
  return spellings[llvm::to_underlying(kind)];
}

/// The instruction's operation and type, or nothing if there is none.
static std::string getAtomicOpcode(PtxBuilder &b, simt::AtomicOp op) {
  if (op.getKind() == AtomicKind::FAdd && op.getType().isF16())
    return "add.noftz.f16";
  if (op.getKind() == AtomicKind::FAdd && op.getType().isBF16())
    return b.arch >= 90 ? "add.noftz.bf16" : "";
  unsigned bits = op.getType().getIntOrFloatBitWidth();
  StringRef opcode = getSpelling(op.getKind()).opcode;
  if (opcode.empty() || bits < (op.getKind() == AtomicKind::Cas ? 16 : 32) ||
      (op.getKind() >= AtomicKind::Inc && bits != 32))
    return "";
  return (opcode + Twine(bits)).str();
}

/// A relaxed atomic of LLVM's, which it expands to a compare-and-swap loop
/// where there is no instruction.
static Value emitGenericAtomic(PtxBuilder &b, simt::AtomicOp op) {
  constexpr auto relaxed = LLVM::AtomicOrdering::monotonic;
  StringRef scope = op.getScope() == simt::MemoryScope::System ? "" : "device";
  if (op.getKind() != AtomicKind::Cas)
    return LLVM::AtomicRMWOp::create(b, getSpelling(op.getKind()).generic,
                                     op.getPointer(), op.getValue(), relaxed,
                                     scope);
  Type bits = b.getIntegerType(op.getType().getIntOrFloatBitWidth());
  Value pair = LLVM::AtomicCmpXchgOp::create(
      b, op.getPointer(), b.bitcast(op.getExpected(), bits),
      b.bitcast(op.getValue(), bits), relaxed, relaxed, scope);
  return b.bitcast(b.unbundle(pair).front(), op.getType());
}

static Value emitAtomicLoop(PtxBuilder &b, simt::AtomicOp op) {
  auto fenceIf = [&](MemoryOrder direction) {
    if (op.getOrder() == direction || op.getOrder() == MemoryOrder::AcqRel)
      b.emit("fence.acq_rel" + b.getScopeSuffix(op.getScope()) + ";");
  };
  fenceIf(MemoryOrder::Release);
  Value old = emitGenericAtomic(b, op);
  fenceIf(MemoryOrder::Acquire);
  return old;
}

static Value emitGuardedAtomicLoop(PtxBuilder &b, simt::AtomicOp op) {
  if (!mayBeFalse(op.getPredicate()))
    return emitAtomicLoop(b, op);
  auto branch = scf::IfOp::create(b, op.getType(), op.getPredicate(),
                                  /*withElseRegion=*/true);
  b.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(b, emitAtomicLoop(b, op));
  b.setInsertionPointToStart(branch.elseBlock());
  scf::YieldOp::create(b, LLVM::ZeroOp::create(b, op.getType()).getResult());
  b.setInsertionPointAfter(branch);
  return branch.getResult(0);
}

static Values lower(PtxBuilder &b, simt::AtomicOp op) {
  std::string opcode = getAtomicOpcode(b, op);
  // LLVM finds out which memory its own atomics are in.
  bool infersSpace = simt::isGenericPointer(op.getPointer().getType()) &&
                     op.getScope() == simt::MemoryScope::Device;
  if (opcode.empty() || infersSpace)
    return {emitGuardedAtomicLoop(b, op)};
  MemoryOrder order = std::max(op.getOrder(), MemoryOrder::Relaxed);
  opcode = (getOrderSuffix(b, order, op.getScope()) +
            getSpaceSuffix(op.getPointer()) + "." + opcode + " ")
               .str();

  // `red` reads nothing, so it cannot acquire.
  bool isReduction =
      op.use_empty() && op.getKind() != AtomicKind::Xchg &&
      op.getKind() != AtomicKind::Cas &&
      (order == MemoryOrder::Relaxed || order == MemoryOrder::Release);
  Access access(b, op.getType());
  Value zero = LLVM::ZeroOp::create(b, op.getType());
  InlinePtx ptx(b,
                isReduction ? SmallVector<Type>() : access.getRegisterTypes());
  if (!isReduction && mayBeFalse(op.getPredicate()))
    ptx.initializeResults(access.toRegisters(zero));
  std::string operands = ptx.address(op.getPointer());
  for (Value value : {Value(op.getExpected()), Value(op.getValue())})
    if (value)
      operands += ", " + ptx.operands(access.toRegisters(value));
  std::string guard = ptx.guard(op.getPredicate());
  if (!isReduction)
    return {access.fromRegisters(
        ptx.emit(guard + "atom" + opcode + "$0, " + operands + ";"))};
  ptx.emit(guard + "red" + opcode + operands + ";");
  return {zero};
}

/// Such as ".sync.aligned.m8n8.x4.trans.shared.b16 ".
static std::string getMatrixSuffix(size_t count, bool transpose) {
  return ".sync.aligned.m8n8.x" + std::to_string(count) +
         (transpose ? ".trans" : "") + ".shared.b16 ";
}

static Values lower(PtxBuilder &b, simt::LoadMatrixOp op) {
  InlinePtx ptx(b, op.getResultTypes());
  return ptx.emit(
      "ldmatrix" + getMatrixSuffix(op.getNumResults(), op.getTranspose()) +
      ptx.results(/*braces=*/true) + ", " + ptx.address(op.getAddress()) + ";");
}

static Values lower(PtxBuilder &b, simt::StoreMatrixOp op) {
  InlinePtx ptx(b);
  std::string address = ptx.address(op.getAddress());
  return ptx.emit(
      "stmatrix" + getMatrixSuffix(op.getValues().size(), op.getTranspose()) +
      address + ", " + ptx.operands(op.getValues(), /*braces=*/true) + ";");
}

Lowered ptx::lowerMemoryOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<LoadOp, StoreOp, SharedBaseOp, SharedAddressOp, LoadSharedOp,
            StoreSharedOp, AtomicOp, LoadMatrixOp, StoreMatrixOp>(
          [&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
