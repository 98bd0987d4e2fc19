// Spells one element of an instruction so that it is quick to select, needs no
// feature that some x86-64 lacks, and never traps.

#include "Legalize.h"

#include "emulator/Abi.h"

#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"

using namespace llvm;
using namespace smalti;
using namespace smalti::host;

static Value *call(IRBuilder<> &b, const Twine &symbol, Type *result,
                   ArrayRef<Value *> arguments) {
  auto types = map_to_vector(arguments, [](Value *v) { return v->getType(); });
  SmallString<32> name;
  return b.CreateCall(b.GetInsertBlock()->getModule()->getOrInsertFunction(
                          symbol.toStringRef(name),
                          FunctionType::get(result, types, /*isVarArg=*/false)),
                      arguments);
}

static Value *callEmulator(IRBuilder<> &b, StringRef name, Type *result,
                           ArrayRef<Value *> arguments) {
  return call(b, Twine(emu::functionPrefix) + name, result, arguments);
}

static Value *getFormat(IRBuilder<> &b, Type *half) {
  return b.getInt32(static_cast<uint32_t>(
      half->isHalfTy() ? emu::Format::F16 : emu::Format::BF16));
}

/// A lane of the type `element`, as an f32 if that is a 16-bit float.
static Value *widen(IRBuilder<> &b, Value *lane, Type *element) {
  if (!element->is16bitFPTy())
    return lane;
  if (auto *constant = dyn_cast<Constant>(lane))
    return b.CreateFPExt(b.CreateBitCast(constant, element), b.getFloatTy());
  return callEmulator(
      b, "extend", b.getFloatTy(),
      {getFormat(b, element), b.CreateZExt(lane, b.getInt32Ty())});
}

static Value *toDouble(IRBuilder<> &b, Value *value) {
  return b.CreateFPCast(value, b.getDoubleTy());
}

/// An f32 or f64, rounded to a lane of the float type `element`.
static Value *roundTo(IRBuilder<> &b, Value *value, Type *element) {
  if (!element->is16bitFPTy())
    return b.CreateFPCast(value, element);
  return b.CreateTrunc(
      callEmulator(b, "narrow", b.getInt32Ty(),
                   {getFormat(b, element), toDouble(b, value)}),
      b.getInt16Ty());
}

static Value *convertToFloat(IRBuilder<> &b, Value *value, bool isSigned,
                             Type *element) {
  if (!element->is16bitFPTy() && !isSigned && value->getType()->isIntegerTy(64))
    return b.CreateUIToFP(value, element);
  value = b.CreateIntCast(value, b.getInt64Ty(), isSigned);
  if (!element->is16bitFPTy())
    return b.CreateSIToFP(value, element);
  return b.CreateTrunc(
      callEmulator(b, "narrowInteger", b.getInt32Ty(),
                   {getFormat(b, element), value, b.getInt32(isSigned)}),
      b.getInt16Ty());
}

static Value *convertToInteger(IRBuilder<> &b, Value *value, bool isSigned,
                               Type *type) {
  return b.CreateTrunc(
      callEmulator(b, "toInteger", b.getInt64Ty(),
                   {toDouble(b, value), b.getInt32(type->getIntegerBitWidth()),
                    b.getInt32(isSigned)}),
      type);
}

static Value *select(IRBuilder<> &b, Value *condition, Value *ifTrue,
                     Value *ifFalse) {
  if (!ifTrue->getType()->isIntegerTy(1))
    return b.CreateSelect(condition, ifTrue, ifFalse);
  return b.CreateXor(ifFalse,
                     b.CreateAnd(condition, b.CreateXor(ifTrue, ifFalse)));
}

/// Divides by one where the host would trap. By zero, a GPU's result is
/// unspecified; the least number over -1 wraps around to itself.
static Value *divide(IRBuilder<> &b, Instruction::BinaryOps opcode, Value *lhs,
                     Value *rhs) {
  auto *type = cast<IntegerType>(lhs->getType());
  Value *traps = b.CreateIsNull(rhs);
  if (opcode == Instruction::SDiv || opcode == Instruction::SRem) {
    Value *least = b.getInt(APInt::getSignedMinValue(type->getBitWidth()));
    Value *minusOne = Constant::getAllOnesValue(type);
    traps = b.CreateOr(traps, b.CreateAnd(b.CreateICmpEQ(lhs, least),
                                          b.CreateICmpEQ(rhs, minusOne)));
  }
  return b.CreateBinOp(opcode, lhs,
                       select(b, traps, ConstantInt::get(type, 1), rhs));
}

static bool isExtremum(Intrinsic::ID id) {
  return is_contained({Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::minimum,
                       Intrinsic::maximum},
                      id);
}

/// `operands` are widened, and so is the result.
static Value *emitIntrinsic(IRBuilder<> &b, IntrinsicInst &inst,
                            ArrayRef<Value *> operands) {
  Intrinsic::ID id = inst.getIntrinsicID();
  if (auto *minMax = dyn_cast<MinMaxIntrinsic>(&inst))
    return select(
        b, b.CreateICmp(minMax->getPredicate(), operands[0], operands[1]),
        operands[0], operands[1]);
  if (isExtremum(id)) {
    bool greater = id == Intrinsic::maxnum || id == Intrinsic::maximum;
    bool keepNaN = id == Intrinsic::minimum || id == Intrinsic::maximum;
    return callEmulator(b, "extremum", b.getDoubleTy(),
                        {toDouble(b, operands[0]), toDouble(b, operands[1]),
                         b.getInt32(greater), b.getInt32(keepNaN)});
  }
  Type *result = inst.getType()->getScalarType();
  return b.CreateIntrinsic(result->is16bitFPTy() ? b.getFloatTy() : result, id,
                           operands);
}

/// `operands` are widened, and so is the result.
static Value *emitArithmetic(IRBuilder<> &b, Instruction &inst,
                             ArrayRef<Value *> operands) {
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(&inst))
    return emitIntrinsic(b, *intrinsic, operands);
  if (auto *compare = dyn_cast<CmpInst>(&inst)) {
    auto extend = [&](Value *value) {
      return value->getType()->isIntegerTy(1)
                 ? b.CreateIntCast(value, b.getInt32Ty(), compare->isSigned())
                 : value;
    };
    return b.CreateCmp(compare->getPredicate(), extend(operands[0]),
                       extend(operands[1]));
  }
  if (inst.isIntDivRem())
    return divide(b, cast<BinaryOperator>(inst).getOpcode(), operands[0],
                  operands[1]);
  if (inst.getOpcode() == Instruction::FRem) {
    Type *type = operands[0]->getType();
    return call(b, type->isFloatTy() ? "fmodf" : "fmod", type, operands);
  }
  return b.CreateNAryOp(inst.getOpcode(), operands);
}

Value *host::emitLane(IRBuilder<> &b, Instruction &inst,
                      ArrayRef<Value *> operands) {
  if (isa<SelectInst>(inst))
    return select(b, operands[0], operands[1], operands[2]);
  if (isa<FreezeInst>(inst))
    return operands[0];

  SmallVector<Value *, 3> wide;
  for (auto [lane, whole] : zip(operands, inst.operand_values()))
    wide.push_back(widen(b, lane, whole->getType()->getScalarType()));
  Type *element = inst.getType()->getScalarType();
  if (isa<FPExtInst, FPTruncInst>(inst))
    return roundTo(b, wide[0], element);
  if (isa<SIToFPInst, UIToFPInst>(inst))
    return convertToFloat(b, wide[0], isa<SIToFPInst>(inst), element);
  if (isa<FPToSIInst, FPToUIInst>(inst))
    return convertToInteger(b, wide[0], isa<FPToSIInst>(inst), element);
  if (auto *conversion = dyn_cast<CastInst>(&inst))
    return b.CreateCast(conversion->getOpcode(), wide[0], element);
  Value *result = emitArithmetic(b, inst, wide);
  return element->isFloatingPointTy() ? roundTo(b, result, element) : result;
}

bool host::needsRewrite(const Instruction &inst) {
  if (inst.isIntDivRem()) {
    auto *divisor = dyn_cast<ConstantInt>(inst.getOperand(1));
    return !divisor || !divisor->getValue().isStrictlyPositive();
  }
  if (auto *intrinsic = dyn_cast<IntrinsicInst>(&inst))
    return isa<MinMaxIntrinsic>(inst) ||
           isExtremum(intrinsic->getIntrinsicID());
  if (isa<SelectInst, ICmpInst>(inst))
    return inst.getOperand(1)->getType()->isIntegerTy(1);
  return isa<SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst>(inst) ||
         inst.getOpcode() == Instruction::FRem;
}
