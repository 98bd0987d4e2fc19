// Reduces LLVM IR to what x86-64's fast instruction selector handles: scalar
// integers, f32 and f64. Whatever else it meets sends a whole block through
// SelectionDAG, which is many times slower on long straight-line kernels.

#ifndef SMALTI_LIB_TARGET_HOST_LEGALIZE_H
#define SMALTI_LIB_TARGET_HOST_LEGALIZE_H

#include "llvm/IR/IRBuilder.h"

namespace smalti::host {

/// Splits vectors into their elements, holds 16-bit floats as i16, and rewrites
/// the instructions that `needsRewrite`.
void legalize(llvm::Function &function);

/// The type that holds one element of `type`.
llvm::Type *getLaneType(llvm::Type *type);

/// Whether an elementwise instruction must be rewritten even on legal types,
/// because it is slow to select or behaves otherwise than on a GPU.
bool needsRewrite(const llvm::Instruction &inst);

/// Computes one element of an elementwise instruction from one element of each
/// operand, all of them of their lane types.
llvm::Value *emitLane(llvm::IRBuilder<> &b, llvm::Instruction &inst,
                      llvm::ArrayRef<llvm::Value *> operands);

} // namespace smalti::host

#endif // SMALTI_LIB_TARGET_HOST_LEGALIZE_H
