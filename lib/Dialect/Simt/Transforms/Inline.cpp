// Inlines device functions, from the callers down, so that the work is in
// proportion to the code that results.

#include "smalti/Dialect/Simt/SimtDialect.h"
#include "smalti/Dialect/Simt/Transforms/Passes.h"

#include "mlir/Analysis/CallGraph.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SCCIterator.h"

namespace smalti::simt {
#define GEN_PASS_DEF_INLINE
#include "smalti/Dialect/Simt/Transforms/Passes.h.inc"
} // namespace smalti::simt

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

/// A function is inlined if it has this few ops, those of the functions inlined
/// into it included, or if its further copies have no more than the budget.
static constexpr uint64_t shortFunctionLength = 100;
static constexpr uint64_t inliningBudget = 10000;

namespace {
class Inliner {
public:
  explicit Inliner(ModuleOp module) : module(module), symbols(module) {}

  void run() {
    choose();
    SetVector<Operation *> live;
    for (func::FuncOp function : module.getOps<func::FuncOp>())
      if (!function.isPrivate() || getLaunch(function))
        live.insert(function);
    for (size_t i = 0; i < live.size(); ++i)
      live.insert_range(inlineInto(live[i]));
    for (auto function :
         llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (!live.contains(function))
        function.erase();
  }

private:
  func::FuncOp getCallee(func::CallOp call) {
    return symbols.lookup<func::FuncOp>(call.getCallee());
  }

  void choose() {
    DenseMap<Operation *, uint64_t> calls;
    module.walk([&](func::CallOp call) { ++calls[getCallee(call)]; });
    const CallGraph graph(module);
    // Callees come before their callers.
    for (auto group = llvm::scc_begin(&graph); !group.isAtEnd(); ++group) {
      if (group.hasCycle() || group->front()->isExternal())
        continue;
      auto function = dyn_cast<func::FuncOp>(
          group->front()->getCallableRegion()->getParentOp());
      if (!function || !function.getBody().hasOneBlock() ||
          function.getNoInline() || getLaunch(function))
        continue;
      uint64_t length = 0;
      function.walk([&](Operation *op) {
        auto call = dyn_cast<func::CallOp>(op);
        length += call ? lengths.lookup_or(getCallee(call), 1) : 1;
      });
      if (length <= shortFunctionLength ||
          length * calls.lookup(function) <= length + inliningBudget)
        lengths[function] = length;
    }
  }

  /// Returns the functions that it still calls.
  SmallVector<Operation *> inlineInto(Operation *function) {
    SmallVector<func::CallOp> pending;
    function->walk([&](func::CallOp call) { pending.push_back(call); });
    SmallVector<Operation *> called;
    while (!pending.empty()) {
      func::CallOp call = pending.pop_back_val();
      func::FuncOp callee = getCallee(call);
      if (isThreadCode(function) && lengths.contains(callee))
        replace(call, callee, pending);
      else
        called.push_back(callee);
    }
    return called;
  }

  static void replace(func::CallOp call, func::FuncOp callee,
                      SmallVectorImpl<func::CallOp> &pending) {
    OpBuilder b(call);
    IRMapping values;
    values.map(callee.getArguments(), call.getOperands());
    for (Operation &op : callee.front().without_terminator())
      b.clone(op, values)->walk([&](Operation *copy) {
        copy->setLoc(CallSiteLoc::get(copy->getLoc(), call.getLoc()));
        if (auto inner = dyn_cast<func::CallOp>(copy))
          pending.push_back(inner);
      });
    for (auto [result, value] :
         llvm::zip(call.getResults(), callee.front().back().getOperands()))
      result.replaceAllUsesWith(values.lookup(value));
    call.erase();
  }

  ModuleOp module;
  SymbolTable symbols;
  /// Of the functions to inline.
  DenseMap<Operation *, uint64_t> lengths;
};

struct Inline : simt::impl::InlineBase<Inline> {
  void runOnOperation() override {
    if (llvm::any_of(getOperation().getOps<func::FuncOp>(), isThreadCode))
      Inliner(getOperation()).run();
  }
};
} // namespace
