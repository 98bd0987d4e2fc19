// Keeps ptxas from unrolling a loop whose counter takes very long steps.
//
// ptxas 13.0 multiplies the step by the number of copies that it makes, and
// does not notice when that overflows.

#include "Optimize.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/PatternMatch.h"

using namespace llvm;
using namespace smalti;

/// Room for 64 copies, which is more than ptxas makes.
static constexpr unsigned spareBits = 6;

static bool isCompared(Value *value) {
  return any_of(value->users(), IsaPred<ICmpInst>);
}

static bool takesLongSteps(PHINode &counter) {
  using namespace PatternMatch;
  return any_of(counter.incoming_values(), [&](Value *next) {
    const APInt *step = nullptr;
    return match(next, m_Add(m_Specific(&counter), m_APInt(step))) &&
           step->getSignificantBits() + spareBits > step->getBitWidth() &&
           (isCompared(&counter) || isCompared(next));
  });
}

void ptx::protectLongSteps(Function &function) {
  if (function.isDeclaration())
    return;
  DominatorTree dominators(function);
  LoopInfo loops(dominators);
  for (Loop *loop : loops.getLoopsInPreorder())
    if (any_of(loop->getHeader()->phis(), takesLongSteps))
      loop->setLoopAlreadyUnrolled();
}
