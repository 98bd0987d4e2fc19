// Makes simt.raise write the kernel's exception record.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Memories.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringSet.h"

namespace smalti::simt {
#define GEN_PASS_DEF_RECORDEXCEPTIONS
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

static Value findRecord(func::FuncOp function) {
  for (BlockArgument parameter : function.getArguments())
    if (function.getArgAttr(parameter.getArgNumber(), exceptionRecordAttrName))
      return parameter;
  return nullptr;
}

/// The functions that raise, or that call one that does.
static SetVector<func::FuncOp> findRaisers(ModuleOp module) {
  SetVector<func::FuncOp> raisers;
  llvm::StringMap<SmallVector<func::FuncOp>> callers;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    function.walk([&](Operation *op) {
      if (isa<RaiseOp>(op))
        raisers.insert(function);
      else if (auto call = dyn_cast<func::CallOp>(op))
        callers[call.getCallee()].push_back(function);
    });
  for (size_t i = 0; i < raisers.size(); ++i)
    raisers.insert_range(callers[func::FuncOp(raisers[i]).getName()]);
  return raisers;
}

static void writeRecord(ImplicitLocOpBuilder &b, Value record, uint32_t code) {
  Value zero = arith::ConstantIntOp::create(b, 0, 32);
  Value old = AtomicOp::create(b, AtomicKind::Cas, record,
                               arith::ConstantIntOp::create(b, code, 32), zero,
                               /*predicate=*/Value(), MemoryOrder::Relaxed);
  auto branch = scf::IfOp::create(
      b, arith::CmpIOp::create(b, arith::CmpIPredicate::eq, old, zero));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  // The thread's indices and the block's are the first six registers.
  for (int32_t i = 0; i < 6; ++i)
    StoreOp::create(b, SpecialRegisterOp::create(b, SpecialRegister(i)),
                    LLVM::GEPOp::create(b, record.getType(), b.getI32Type(),
                                        record, ArrayRef<LLVM::GEPArg>{i + 1}),
                    /*predicate=*/Value());
}

namespace {
struct RecordExceptions : simt::impl::RecordExceptionsBase<RecordExceptions> {
  void runOnOperation() override {
    SetVector<func::FuncOp> raisers = findRaisers(getOperation());
    // One kernel with no record is enough to leave the callees with none.
    bool passesRecord = llvm::all_of(raisers, [](func::FuncOp function) {
      return function.isPrivate() || findRecord(function);
    });
    llvm::StringSet<> extended;
    if (passesRecord)
      for (func::FuncOp function : raisers)
        if (!findRecord(function)) {
          addRecord(function);
          extended.insert(function.getName());
        }

    for (func::FuncOp function : raisers) {
      Value record = findRecord(function);
      function.walk([&](Operation *op) {
        if (auto call = dyn_cast<func::CallOp>(op);
            call && extended.contains(call.getCallee()))
          call.getOperandsMutable().append(record);
        else if (auto raise = dyn_cast<RaiseOp>(op))
          lower(raise, record);
      });
    }
  }

  void addRecord(func::FuncOp function) {
    Builder b(&getContext());
    std::ignore = function.insertArgument(
        function.getNumArguments(),
        LLVM::LLVMPointerType::get(&getContext(), Global),
        b.getDictionaryAttr({{exceptionRecordAttrName, b.getUnitAttr()}}),
        function.getLoc());
  }

  static void lower(RaiseOp raise, Value record) {
    ImplicitLocOpBuilder b(raise.getLoc(), raise);
    if (record)
      writeRecord(b, record, raise.getCode());
    ExitOp::create(b);
    raise.erase();
  }
};
} // namespace
