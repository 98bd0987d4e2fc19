// The LLVM passes for thread code: the part of -O3 that matters on a GPU.
//
// The code generator adds its own, which merge neighbouring accesses into
// vectors and reduce the strength of address arithmetic.

#include "Optimize.h"

#include "llvm/Transforms/InstCombine/InstCombine.h"
#include "llvm/Transforms/Scalar/ADCE.h"
#include "llvm/Transforms/Scalar/DeadStoreElimination.h"
#include "llvm/Transforms/Scalar/EarlyCSE.h"
#include "llvm/Transforms/Scalar/GVN.h"
#include "llvm/Transforms/Scalar/IndVarSimplify.h"
#include "llvm/Transforms/Scalar/InferAddressSpaces.h"
#include "llvm/Transforms/Scalar/InferAlignment.h"
#include "llvm/Transforms/Scalar/LICM.h"
#include "llvm/Transforms/Scalar/LoopDeletion.h"
#include "llvm/Transforms/Scalar/LoopPassManager.h"
#include "llvm/Transforms/Scalar/LoopRotation.h"
#include "llvm/Transforms/Scalar/LoopUnrollPass.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Scalar/SimplifyCFG.h"

using namespace llvm;
using namespace smalti;

static constexpr int unrollingLevel = 3;

FunctionPassManager ptx::buildThreadPasses() {
  FunctionPassManager passes;
  passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  passes.addPass(InferAddressSpacesPass());
  passes.addPass(EarlyCSEPass());
  passes.addPass(SimplifyCFGPass());
  passes.addPass(InstCombinePass());

  LoopPassManager hoisting;
  hoisting.addPass(LoopRotatePass());
  hoisting.addPass(LICMPass(LICMOptions()));
  passes.addPass(createFunctionToLoopPassAdaptor(std::move(hoisting),
                                                 /*UseMemorySSA=*/true));
  passes.addPass(SimplifyCFGPass());
  LoopPassManager counting;
  counting.addPass(IndVarSimplifyPass(/*WidenIndVars=*/false));
  counting.addPass(LoopDeletionPass());
  counting.addPass(LoopFullUnrollPass(unrollingLevel));
  passes.addPass(createFunctionToLoopPassAdaptor(std::move(counting)));

  // Unrolling may have left a local array with only constant indices.
  passes.addPass(SROAPass(SROAOptions::ModifyCFG));
  passes.addPass(GVNPass());
  passes.addPass(DSEPass());
  passes.addPass(ADCEPass());
  passes.addPass(LoopUnrollPass(LoopUnrollOptions(unrollingLevel)));
  passes.addPass(InstCombinePass());
  passes.addPass(SimplifyCFGPass());
  passes.addPass(InferAlignmentPass());
  return passes;
}
