// Replaces every vector and 16-bit float by its lanes, in one pass.
//
// LLVM's own scalarizer leaves bit casts between scalars and vectors, which is
// how kernels pack their registers, and knows nothing of 16-bit floats.

#include "Legalize.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

using namespace llvm;
using namespace smalti::host;

using Lanes = SmallVector<Value *, 4>;

Type *smalti::host::getLaneType(Type *type) {
  Type *element = type->getScalarType();
  return element->is16bitFPTy() ? Type::getInt16Ty(type->getContext())
                                : element;
}

static bool isLegal(const Value *value) {
  return getLaneType(value->getType()) == value->getType();
}

static unsigned countLanes(Type *type) {
  auto *vector = dyn_cast<FixedVectorType>(type);
  return vector ? vector->getNumElements() : 1;
}

/// Undefined values become all ones, like fresh shared memory: a NaN, and the
/// same in every run.
static Value *define(Value *value) {
  Type *type = value->getType();
  bool numeric = type->isIntegerTy() || type->isFloatingPointTy();
  return numeric && isa<UndefValue>(value) ? Constant::getAllOnesValue(type)
                                           : value;
}

static bool isElementwise(const Instruction &inst) {
  if (auto *call = dyn_cast<IntrinsicInst>(&inst))
    return call->doesNotAccessMemory() && !call->getType()->isStructTy() &&
           (call->getType()->isVectorTy() ||
            none_of(call->args(), [](Value *argument) {
              return argument->getType()->isVectorTy();
            }));
  return isa<UnaryOperator, BinaryOperator, CastInst, CmpInst, SelectInst,
             FreezeInst>(inst);
}

namespace {
class Scalarizer {
public:
  explicit Scalarizer(LLVMContext &context) : b(context) {}
  void run(Function &function);

private:
  Lanes getLanes(Value *value);
  Value *assemble(Value *value);
  Lanes repack(ArrayRef<Value *> lanes, Type *to);
  Value *getLaneAddress(Type *lane, Value *base, unsigned index);
  std::optional<Lanes> expand(Instruction &inst);
  void visit(Instruction &inst);

  IRBuilder<> b;
  DenseMap<Value *, Lanes> expanded;
  SmallVector<PHINode *> phis;
  SmallVector<Instruction *> replaced;
};
} // namespace

Lanes Scalarizer::getLanes(Value *value) {
  if (isLegal(value))
    return {define(value)};
  if (auto found = expanded.find(value); found != expanded.end())
    return found->second;
  // A constant, for which this folds, or a value that had to stay whole.
  Type *type = value->getType();
  Lanes lanes;
  for (unsigned i = 0; i < countLanes(type); ++i) {
    Value *lane = type->isVectorTy() ? b.CreateExtractElement(value, i) : value;
    lanes.push_back(define(b.CreateBitCast(lane, getLaneType(type))));
  }
  return lanes;
}

/// The value as a whole again, for an instruction that cannot take its lanes.
Value *Scalarizer::assemble(Value *value) {
  auto found = expanded.find(value);
  if (found == expanded.end())
    return define(value);
  Type *type = value->getType();
  Value *whole = PoisonValue::get(type);
  for (auto [index, lane] : enumerate(found->second)) {
    Value *element = b.CreateBitCast(lane, type->getScalarType());
    whole = type->isVectorTy() ? b.CreateInsertElement(whole, element, index)
                               : element;
  }
  return whole;
}

/// A bit cast: joins or splits lanes, the first being the lowest bits.
Lanes Scalarizer::repack(ArrayRef<Value *> lanes, Type *to) {
  Type *laneType = getLaneType(to);
  if (lanes.front()->getType() == laneType)
    return Lanes(lanes);
  unsigned fromBits = lanes.front()->getType()->getScalarSizeInBits();
  unsigned toBits = laneType->getScalarSizeInBits();
  Lanes result;
  for (unsigned begin = 0; result.size() < countLanes(to); begin += toBits) {
    Value *bits = nullptr;
    for (unsigned at = begin; at < begin + toBits; at += fromBits) {
      Value *part =
          b.CreateBitCast(lanes[at / fromBits], b.getIntNTy(fromBits));
      if (at % fromBits)
        part = b.CreateLShr(part, at % fromBits);
      part = b.CreateZExtOrTrunc(part, b.getIntNTy(toBits));
      bits = bits ? b.CreateOr(bits, b.CreateShl(part, at - begin)) : part;
    }
    result.push_back(b.CreateBitCast(bits, laneType));
  }
  return result;
}

Value *Scalarizer::getLaneAddress(Type *lane, Value *base, unsigned index) {
  return index ? b.CreateConstGEP1_32(lane, base, index) : base;
}

/// The lanes of the result, or nothing if the instruction has to stay.
std::optional<Lanes> Scalarizer::expand(Instruction &inst) {
  Type *laneType = getLaneType(inst.getType());
  auto generate = [&](auto makeLane) {
    return map_to_vector<4>(seq(countLanes(inst.getType())),
                            [&](unsigned i) -> Value * { return makeLane(i); });
  };
  auto isIndex = [&](Value *index, uint64_t i) {
    return b.CreateICmpEQ(index, ConstantInt::get(index->getType(), i));
  };
  auto choose = [&](Value *condition, Value *ifTrue, Value *ifFalse) {
    if (auto *known = dyn_cast<ConstantInt>(condition))
      return known->isOne() ? ifTrue : ifFalse;
    return b.CreateSelect(condition, ifTrue, ifFalse);
  };

  if (auto *phi = dyn_cast<PHINode>(&inst)) {
    phis.push_back(phi);
    return generate([&](unsigned) { return b.CreatePHI(laneType, 2); });
  }
  if (auto *load = dyn_cast<LoadInst>(&inst))
    return generate([&](unsigned i) {
      return b.CreateLoad(
          laneType, getLaneAddress(laneType, load->getPointerOperand(), i));
    });
  if (auto *store = dyn_cast<StoreInst>(&inst)) {
    for (auto [i, lane] : enumerate(getLanes(store->getValueOperand())))
      b.CreateStore(
          lane, getLaneAddress(lane->getType(), store->getPointerOperand(), i));
    return Lanes();
  }
  if (isa<BitCastInst>(inst))
    return repack(getLanes(inst.getOperand(0)), inst.getType());
  if (auto *extract = dyn_cast<ExtractElementInst>(&inst)) {
    Lanes lanes = getLanes(extract->getVectorOperand());
    Value *chosen = lanes.front();
    for (auto [i, lane] : drop_begin(enumerate(lanes)))
      chosen = choose(isIndex(extract->getIndexOperand(), i), lane, chosen);
    return Lanes{chosen};
  }
  if (isa<InsertElementInst>(inst)) {
    Lanes lanes = getLanes(inst.getOperand(0));
    Value *element = getLanes(inst.getOperand(1)).front();
    return generate([&](unsigned i) {
      return choose(isIndex(inst.getOperand(2), i), element, lanes[i]);
    });
  }
  if (auto *shuffle = dyn_cast<ShuffleVectorInst>(&inst)) {
    Lanes lanes = getLanes(inst.getOperand(0));
    lanes.append(getLanes(inst.getOperand(1)));
    return generate([&](unsigned i) {
      return lanes[std::max(shuffle->getMaskValue(i), 0)];
    });
  }
  if (!isElementwise(inst))
    return std::nullopt;

  SmallVector<Lanes, 3> operands;
  for (Value *operand : drop_end(inst.operands(), isa<CallInst>(inst)))
    operands.push_back(getLanes(operand));
  return generate([&](unsigned i) {
    // A scalar operand of a vector instruction serves every lane.
    return emitLane(b, inst, map_to_vector<3>(operands, [&](Lanes &lanes) {
                      return lanes[i % lanes.size()];
                    }));
  });
}

void Scalarizer::visit(Instruction &inst) {
  b.SetInsertPoint(&inst);
  std::optional<Lanes> lanes;
  if (!isLegal(&inst) || !all_of(inst.operand_values(), isLegal) ||
      needsRewrite(inst))
    lanes = expand(inst);
  if (!lanes) {
    for (Use &operand : inst.operands())
      if (Value *whole = assemble(operand); whole != operand)
        operand = whole;
    return;
  }
  if (!isLegal(&inst))
    expanded[&inst] = std::move(*lanes);
  else if (!lanes->empty())
    inst.replaceAllUsesWith(lanes->front());
  replaced.push_back(&inst);
}

void Scalarizer::run(Function &function) {
  EliminateUnreachableBlocks(function);
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&function))
    for (Instruction &inst : *block)
      visit(inst);

  for (PHINode *phi : phis)
    for (auto [value, from] : zip(phi->incoming_values(), phi->blocks())) {
      b.SetInsertPoint(from->getTerminator());
      for (auto [merged, lane] : zip(expanded[phi], getLanes(value)))
        cast<PHINode>(merged)->addIncoming(lane, from);
    }
  for (Instruction *inst : replaced)
    inst->dropAllReferences();
  for (Instruction *inst : replaced)
    inst->eraseFromParent();
}

void smalti::host::legalize(Function &function) {
  Scalarizer(function.getContext()).run(function);
}
