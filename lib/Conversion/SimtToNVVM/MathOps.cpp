// Lowers math functions to libdevice, and simt.float_op to instructions.

#include "PtxBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <numbers>

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;
using simt::FloatKind;
using simt::Rounding;

/// The op's function in libdevice, less "__nv_" and f32's "f". Empty if none.
static StringRef getLibdeviceName(Operation *op) {
  using namespace math;
  if (isa<arith::RemFOp>(op))
    return "fmod";
  if (isa<PowFOp>(op))
    return "pow";
  if (isa<AcosOp, AcoshOp, AsinOp, AsinhOp, AtanOp, Atan2Op, AtanhOp, CbrtOp,
          CosOp, CoshOp, ErfOp, ErfcOp, ExpOp, Exp2Op, ExpM1Op, LogOp, Log10Op,
          Log1pOp, Log2Op, RoundOp, RsqrtOp, SinOp, SinhOp, TanOp, TanhOp>(op))
    return op->getName().stripDialect();
  return "";
}

bool ptx::isSupportedMathOp(Operation *op) {
  using namespace math;
  // LLVM has an exact instruction, or a few, for each of these.
  return isa<FmaOp, AbsFOp, AbsIOp, CeilOp, CopySignOp, CountLeadingZerosOp,
             CountTrailingZerosOp, CtPopOp, FloorOp, IsFiniteOp, IsInfOp,
             IsNaNOp, RoundEvenOp, SqrtOp, TruncOp>(op) ||
         !getLibdeviceName(op).empty();
}

static bool isHalf(Type type) { return type.getIntOrFloatBitWidth() == 16; }

/// 16-bit floats are computed in f32.
static Values widen(PtxBuilder &b, ValueRange operands) {
  return llvm::map_to_vector<4>(operands, [&](Value operand) -> Value {
    if (!isHalf(operand.getType()))
      return operand;
    return LLVM::FPExtOp::create(b, b.getF32Type(), operand);
  });
}

static Value narrow(PtxBuilder &b, Value value, Type type) {
  return isHalf(type) ? LLVM::FPTruncOp::create(b, type, value) : value;
}

static Value callMath(PtxBuilder &b, StringRef name, ValueRange operands) {
  StringRef suffix = operands.front().getType().isF32() ? "f" : "";
  return b.call(("__nv_" + name + suffix).str(), operands.front().getType(),
                operands);
}

/// Emits `opcode` on f32 or f64 operands.
static Value emitInstruction(PtxBuilder &b, const Twine &opcode,
                             ValueRange operands) {
  Type type = operands.front().getType();
  InlinePtx ptx(b, type);
  std::string text = (opcode + (type.isF32() ? ".f32 $0" : ".f64 $0")).str();
  for (Value operand : operands)
    text += ", " + ptx.operand(operand);
  return ptx.emitBundle(text + ";", InlinePtx::Pure);
}

static StringRef getRoundingSuffix(Rounding rounding) {
  switch (rounding) {
  case Rounding::Zero:
    return ".rz";
  case Rounding::Down:
    return ".rm";
  case Rounding::Up:
    return ".rp";
  default:
    return ".rn";
  }
}

/// The one instruction, less ".ftz" and the type, that does `kind` as asked.
static std::string getOpcode(FloatKind kind, Rounding rounding, bool isSingle) {
  bool approximates = isSingle && rounding == Rounding::Approx;
  std::string name = stringifyEnum(kind).str();
  switch (kind) {
  case FloatKind::Min:
  case FloatKind::Max:
    return name;
  case FloatKind::Exp:
    return "";
  case FloatKind::Tanh:
    return approximates ? "tanh.approx" : "";
  // In f32, these two are what libdevice itself uses.
  case FloatKind::Exp2:
    return isSingle ? "ex2.approx" : "";
  case FloatKind::Rsqrt:
    return isSingle ? "rsqrt.approx" : "";
  case FloatKind::Div:
    if (isSingle && rounding == Rounding::Full)
      return "div.full";
    [[fallthrough]];
  case FloatKind::Sqrt:
    if (approximates)
      return name + ".approx";
    [[fallthrough]];
  default:
    return name + getRoundingSuffix(rounding).str();
  }
}

/// Computes one f32 or f64.
static Value emitFloatOp(PtxBuilder &b, FloatKind kind, Rounding rounding,
                         bool flush, Values operands) {
  bool isSingle = operands.front().getType().isF32();
  if (kind == FloatKind::Exp && isSingle && rounding == Rounding::Approx) {
    Value log2e = LLVM::ConstantOp::create(
        b, b.getF32FloatAttr(std::numbers::log2e_v<float>));
    operands = {LLVM::FMulOp::create(b, operands.front(), log2e)};
    kind = FloatKind::Exp2;
  }
  std::string opcode = getOpcode(kind, rounding, isSingle);
  if (!opcode.empty() && kind != FloatKind::Tanh)
    return emitInstruction(b, opcode + (flush ? ".ftz" : ""), operands);

  // Flushing the operand would not change these functions' flushed result.
  Value result = opcode.empty() ? callMath(b, stringifyEnum(kind), operands)
                                : emitInstruction(b, opcode, operands);
  return flush ? emitInstruction(b, "cvt.ftz.f32", result) : result;
}

/// Rounding twice in one direction is rounding once.
static Value narrowToward(PtxBuilder &b, Value value, Type type,
                          Rounding rounding) {
  StringRef suffix = getRoundingSuffix(rounding);
  if (!isHalf(type) || suffix == ".rn")
    return narrow(b, value, type);
  Type i16 = b.getI16Type();
  if (type.isF16()) {
    InlinePtx ptx(b, i16);
    return b.bitcast(ptx.emitBundle("cvt" + suffix + ".f16.f32 $0, " +
                                        ptx.operand(value) + ";",
                                    InlinePtx::Pure),
                     type);
  }
  // A bf16 is the upper half of an f32. Dropping the lower half rounds toward
  // zero; adding to it first rounds away.
  Value bits = b.bitcast(value, b.getI32Type());
  if (rounding != Rounding::Zero) {
    auto sign = rounding == Rounding::Up ? LLVM::FCmpPredicate::ogt
                                         : LLVM::FCmpPredicate::olt;
    Value isAway = LLVM::FCmpOp::create(
        b, sign, value, LLVM::ZeroOp::create(b, value.getType()));
    bits = LLVM::SelectOp::create(
        b, isAway, LLVM::AddOp::create(b, bits, b.getInteger(0xffff)), bits);
  }
  bits = LLVM::LShrOp::create(b, bits, b.getInteger(16));
  return b.bitcast(LLVM::TruncOp::create(b, i16, bits), type);
}

static Values lower(PtxBuilder &b, simt::FloatOp op) {
  Type type = op.getType();
  // Through f32, a 16-bit fma to nearest would round twice.
  if (isHalf(type) && op.getKind() == FloatKind::Fma &&
      getRoundingSuffix(op.getRounding()) == ".rn")
    return {LLVM::FMAOp::create(b, op.getOperand(0), op.getOperand(1),
                                op.getOperand(2))};
  Value result =
      emitFloatOp(b, op.getKind(), op.getRounding(),
                  op.getFlush() && type.isF32(), widen(b, op.getInputs()));
  return {narrowToward(b, result, type, op.getRounding())};
}

/// Widens a vector's bf16 with one shift or mask of the word that holds it.
/// LLVM would first move it to a register of its own.
static Lowered widenPacked(PtxBuilder &b, arith::ExtFOp op) {
  auto element = op.getIn().getDefiningOp<vector::ExtractOp>();
  if (!element || !element.getType().isBF16() || !op.getType().isF32())
    return std::nullopt;
  int64_t length = element.getSourceVectorType().getNumElements();
  int64_t index = element.getStaticPosition().front();
  if (length % 2 != 0 || index < 0)
    return std::nullopt;
  Value words = b.bitcast(element.getSource(),
                          VectorType::get(length / 2, b.getI32Type()));
  Value word =
      LLVM::ExtractElementOp::create(b, words, b.getInteger(index / 2));
  if (index % 2 == 0)
    word = LLVM::ShlOp::create(b, word, b.getInteger(16));
  else
    word = LLVM::AndOp::create(b, word, b.getInteger(~0xffff));
  return Values{b.bitcast(word, op.getType())};
}

Lowered ptx::lowerMathOp(PtxBuilder &b, Operation *op) {
  if (auto widening = dyn_cast<arith::ExtFOp>(op))
    return widenPacked(b, widening);
  if (auto floatOp = dyn_cast<simt::FloatOp>(op))
    return lower(b, floatOp);
  StringRef name = getLibdeviceName(op);
  if (name.empty())
    return std::nullopt;
  return b.mapElements(op, [&](ValueRange operands) {
    return narrow(b, callMath(b, name, widen(b, operands)),
                  operands.front().getType());
  });
}
