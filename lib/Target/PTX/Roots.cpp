// Spells out the correctly rounded square roots and quotients of f32.
//
// ptxas would make each a fast path and a branch to a subroutine. The branches
// keep the steps of an unrolled loop from overlapping, and assembling its
// subroutines takes as long as a small kernel does. The fast paths here are the
// usual ones: an approximation, and a correction by the exact residual.

#include "Optimize.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/MDBuilder.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace llvm::PatternMatch;
using namespace smalti;

/// Below this, a residual may be too small to be exact.
static constexpr double tiny = 0x1p-100;

static Value *getLike(Value *other, double number) {
  return ConstantFP::get(other->getType(), number);
}

/// `guess` plus `slope` times what `factor * guess` lacks of `target`.
static Value *correct(IRBuilder<> &b, Value *guess, Value *factor,
                      Value *target, Value *slope) {
  Value *residual = b.CreateFMA(b.CreateFNeg(factor), guess, target);
  return b.CreateFMA(residual, slope, guess);
}

static Value *emitRoot(IRBuilder<> &b, Value *x) {
  Value *isTiny = b.CreateFCmpOLT(x, getLike(x, tiny));
  auto scaleIfTiny = [&](Value *value, double factor) {
    return b.CreateSelect(isTiny, b.CreateFMul(value, getLike(x, factor)),
                          value);
  };
  Value *scaled = scaleIfTiny(x, 0x1p64);
  Value *inverse =
      b.CreateIntrinsic(Intrinsic::nvvm_rsqrt_approx_ftz_f, {scaled});
  Value *guess = b.CreateFMul(scaled, inverse);
  Value *root =
      correct(b, guess, guess, scaled, b.CreateFMul(inverse, getLike(x, 0.5)));
  // Zeros and infinity make the guess a NaN, and are their own roots.
  Value *isOwnRoot = b.CreateAnd(b.CreateFCmpUNO(guess, guess),
                                 b.CreateFCmpOGE(x, getLike(x, 0)));
  return b.CreateSelect(isOwnRoot, x, scaleIfTiny(root, 0x1p-32));
}

namespace {
struct Reciprocal {
  Reciprocal(IRBuilder<> &b, Value *x)
      : rough(b.CreateIntrinsic(x->getType()->isFloatTy()
                                    ? Intrinsic::nvvm_rcp_approx_ftz_f
                                    : Intrinsic::nvvm_rcp_approx_ftz_d,
                                {x})),
        fine(correct(b, rough, x, getLike(x, 1), rough)) {}

  /// Exact for zeros and infinities, for which `fine` is a NaN.
  Value *rough;
  Value *fine;
};
} // namespace

/// Neither a root nor its reciprocal can be subnormal.
static Value *emitReciprocalOfRoot(IRBuilder<> &b, Value *root) {
  auto [rough, fine] = Reciprocal(b, root);
  return b.CreateSelect(b.CreateFCmpORD(fine, fine), fine, rough);
}

/// No f32 is near the limits of f64, and rounding a quotient first to f64 does
/// not change how it rounds to f32.
static Value *emitWideQuotient(IRBuilder<> &b, Value *x, Value *y) {
  x = b.CreateFPExt(x, b.getDoubleTy());
  y = b.CreateFPExt(y, b.getDoubleTy());
  auto [rough, fine] = Reciprocal(b, y);
  Value *quotient = correct(b, b.CreateFMul(x, fine), y, x, fine);
  Value *isOrdinary = b.CreateFCmpONE(quotient, getLike(x, 0));
  return b.CreateFPTrunc(
      b.CreateSelect(isOrdinary, quotient, b.CreateFMul(x, rough)),
      b.getFloatTy());
}

/// Were it inline, ptxas would predicate it, and every division would pay.
static Function *getWideDivision(Module &module) {
  constexpr StringLiteral name = "__divide$";
  if (Function *found = module.getFunction(name))
    return found;
  Type *single = Type::getFloatTy(module.getContext());
  Function *function = Function::Create(
      FunctionType::get(single, {single, single}, /*isVarArg=*/false),
      GlobalValue::InternalLinkage, name, module);
  function->addFnAttr(Attribute::NoInline);
  function->setDoesNotAccessMemory();
  IRBuilder<> b(BasicBlock::Create(module.getContext(), "", function));
  b.CreateRet(emitWideQuotient(b, function->getArg(0), function->getArg(1)));
  return function;
}

static Value *emitQuotient(IRBuilder<> &b, Instruction *division) {
  Value *x = division->getOperand(0), *y = division->getOperand(1);
  Value *inverse = Reciprocal(b, y).fine;
  Value *quotient = correct(b, b.CreateFMul(x, inverse), y, x, inverse);
  // A divisor or a guess that is out of range leaves a zero or a NaN.
  auto isOdd = [&](Value *value) {
    return b.CreateFCmpULT(b.CreateUnaryIntrinsic(Intrinsic::fabs, value),
                           getLike(x, tiny));
  };
  BasicBlock *usual = division->getParent();
  Instruction *rejoin = SplitBlockAndInsertIfThen(
      b.CreateOr(isOdd(x), isOdd(quotient)), division, /*Unreachable=*/false,
      MDBuilder(b.getContext()).createUnlikelyBranchWeights());
  b.SetInsertPoint(rejoin);
  Value *wide = b.CreateCall(getWideDivision(*division->getModule()), {x, y});
  b.SetInsertPoint(division);
  PHINode *result = b.CreatePHI(x->getType(), 2);
  result->addIncoming(quotient, usual);
  result->addIncoming(wide, rejoin->getParent());
  return result;
}

static Value *expand(Instruction *inst) {
  IRBuilder<> b(inst);
  Value *x = nullptr;
  if (match(inst, m_Sqrt(m_Value(x))))
    return emitRoot(b, x);
  if (match(inst, m_FDiv(m_FPOne(), m_Sqrt(m_Value()))))
    return emitReciprocalOfRoot(b, inst->getOperand(1));
  // ptxas has shorter ways with a constant.
  if (match(inst, m_FDiv(m_Unless(m_FPOne()), m_Unless(m_Constant()))))
    return emitQuotient(b, inst);
  return nullptr;
}

PreservedAnalyses ptx::ExpandRoots::run(Function &function,
                                        FunctionAnalysisManager &) {
  if (function.getDenormalMode(APFloat::IEEEsingle()) !=
      DenormalMode::getIEEE())
    return PreservedAnalyses::all();
  SmallVector<Instruction *> quotients, roots;
  for (Instruction &inst : instructions(function)) {
    if (!inst.getType()->isFloatTy())
      continue;
    if (inst.getOpcode() == Instruction::FDiv)
      quotients.push_back(&inst);
    else if (match(&inst, m_Sqrt(m_Value())))
      roots.push_back(&inst);
  }
  // Quotients go first, while their roots can still be recognized, and from the
  // end, so that splitting a block moves each instruction once.
  std::ranges::reverse(quotients);
  for (Instruction *inst : concat<Instruction *>(quotients, roots))
    if (Value *result = expand(inst)) {
      inst->replaceAllUsesWith(result);
      inst->eraseFromParent();
    }
  return PreservedAnalyses::none();
}
