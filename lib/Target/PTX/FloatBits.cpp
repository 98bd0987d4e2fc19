// Keeps ptxas from converting a float whose bits are stored.
//
// LLVM's registers have no type, and it stores the low part of one directly:
// `add.f64 %rd1, ...; st.b8 [p], %rd1`. ptxas 13.0 takes that register for a
// float, and converts its value to a byte. A `mov` in between sets it right,
// and costs no instruction.

#include "Optimize.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace smalti;

/// Returns the bits of `number`, from a register that LLVM cannot see through.
static Value *moveBits(Value *number, Instruction &before) {
  IRBuilder<> builder(&before);
  unsigned width = number->getType()->getScalarSizeInBits();
  Type *bits = builder.getIntNTy(width);
  StringRef constraints = width == 64 ? "=l,l" : width == 32 ? "=r,r" : "=h,h";
  InlineAsm *move =
      InlineAsm::get(FunctionType::get(bits, bits, /*isVarArg=*/false),
                     ("mov.b" + Twine(width) + " $0, $1;").str(), constraints,
                     /*hasSideEffects=*/false);
  CallInst *call =
      builder.CreateCall(move, builder.CreateBitCast(number, bits));
  call->setDoesNotAccessMemory();
  return call;
}

/// Whether `inst` may lead to a store of a part of its first operand.
static bool mayTakeApart(Instruction &inst) {
  if (auto *store = dyn_cast<StoreInst>(&inst))
    return 8 * store->getAlign().value() <
           store->getValueOperand()->getType()->getScalarSizeInBits();
  return isa<BitCastInst>(inst) && !all_of(inst.users(), IsaPred<CallInst>);
}

void ptx::protectFloatBits(Function &function) {
  for (Instruction &inst : instructions(function)) {
    if (!mayTakeApart(inst))
      continue;
    Value *number = inst.getOperand(0);
    if (number->getType()->isFloatingPointTy() && !isa<Constant>(number))
      inst.setOperand(0, moveBits(number, inst));
  }
}
