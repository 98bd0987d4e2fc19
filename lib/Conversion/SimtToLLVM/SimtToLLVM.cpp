// Lowers the upstream ops of simt kernels, with upstream's patterns.

#include "smalti/Conversion/SimtToLLVM/Passes.h"
#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Transforms/DialectConversion.h"

namespace smalti {
#define GEN_PASS_DEF_CONVERTSIMTTOLLVM
#include "smalti/Conversion/SimtToLLVM/Passes.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;

static constexpr int64_t maxVectorLength = 64;

static bool isLowerable(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getRank() == 1 && !vector.isScalable() &&
           vector.getNumElements() <= maxVectorLength &&
           isLowerable(vector.getElementType());
  if (auto integer = dyn_cast<IntegerType>(type))
    return integer.isSignless() && integer.getWidth() >= 1 &&
           integer.getWidth() <= 64;
  return isa<Float32Type, Float16Type, BFloat16Type, Float64Type,
             LLVM::LLVMPointerType, LLVM::LLVMStructType, LLVM::LLVMArrayType,
             simt::AccumulatorType, simt::TensorMapType>(type);
}

static LogicalResult checkTypes(Operation *op, TypeRange types) {
  for (Type type : types)
    if (!isLowerable(type))
      return op->emitOpError("uses the type ")
             << type << ", which a thread cannot hold";
  return success();
}

static LogicalResult checkFunction(func::FuncOp function) {
  if (function.isExternal())
    return function.emitError("a function needs a body");
  if (function->getParentOp()->getParentOp())
    return function.emitError("a function must be in the outermost module");
  return success();
}

namespace {
/// Checks calls against the module's functions, and against each other.
class CallChecker {
public:
  explicit CallChecker(ModuleOp module) : symbols(module) {}

  LogicalResult check(Operation *op) {
    if (auto call = dyn_cast<func::CallOp>(op))
      if (simt::getLaunch(symbols.lookup(call.getCallee())))
        return call.emitError("a kernel cannot be called");
    auto call = dyn_cast<simt::ExternCallOp>(op);
    if (!call)
      return success();
    if (auto function = symbols.lookup<func::FuncOp>(call.getCallee());
        function && function.isPublic() && !call.isLibdevice())
      return call.emitError("the external function '")
             << call.getCallee() << "' has the name of what is being compiled";
    auto type = FunctionType::get(op->getContext(), op->getOperandTypes(),
                                  op->getResultTypes());
    if (types.try_emplace(call.getCallee(), type).first->second != type)
      return call.emitError("the external function '")
             << call.getCallee() << "' is called with two signatures";
    return success();
  }

private:
  SymbolTable symbols;
  llvm::StringMap<FunctionType> types;
};
} // namespace

static LogicalResult checkOp(Operation *op) {
  if (auto function = dyn_cast<func::FuncOp>(op);
      function && failed(checkFunction(function)))
    return failure();
  if (auto truncation = dyn_cast<arith::TruncFOp>(op))
    if (truncation.getRoundingmode())
      return op->emitOpError("with a rounding mode is not supported");
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (failed(checkTypes(op, block.getArgumentTypes())))
        return failure();
  return checkTypes(op, op->getResultTypes());
}

LogicalResult smalti::checkLowerable(ModuleOp module) {
  CallChecker calls(module);
  WalkResult walked = module->walk<WalkOrder::PreOrder>([&](Operation *op) {
    return WalkResult(failed(checkOp(op)) ? failure() : calls.check(op));
  });
  return failure(walked.wasInterrupted());
}

/// Upstream has no pattern for this test.
static LogicalResult lowerIsInf(math::IsInfOp op, PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<LLVM::IsFPClass>(op, op.getType(),
                                               op.getOperand(), llvm::fcInf);
  return success();
}

namespace {
struct ConvertSimtToLLVM
    : smalti::impl::ConvertSimtToLLVMBase<ConvertSimtToLLVM> {
  void runOnOperation() override {
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    RewritePatternSet patterns(context);
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateCeilFloorDivExpandOpsPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    patterns.add(lowerIsInf);
    populateVectorToLLVMConversionPatterns(converter, patterns);
    ub::populateUBToLLVMConversionPatterns(converter, patterns);

    ConversionTarget target(*context);
    target.addLegalOp<ModuleOp>();
    target.addLegalDialect("llvm", "nvvm");
    // Folding and rollback would take most of the time, and LLVM folds anyway.
    ConversionConfig config;
    config.allowPatternRollback = false;
    config.foldingMode = DialectConversionFoldingMode::Never;
    if (failed(applyFullConversion(getOperation(), target, std::move(patterns),
                                   config)))
      signalPassFailure();
  }
};
} // namespace
