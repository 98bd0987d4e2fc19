// Brings a tile kernel into the form that later passes expect.

#include "TileBuilder.h"
#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"
#include "smalti/Analysis/Hardware.h"
#include "smalti/Analysis/Slice.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Sched/MmaLayouts.h"
#include "smalti/Dialect/Tile/Transforms.h"

namespace smalti {
#define GEN_PASS_DEF_SIMPLIFY
#include "smalti/Conversion/TilePasses.h.inc"
} // namespace smalti

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

void tile::eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([&](Operation *op) {
    if (op != root && isOpTriviallyDead(op))
      op->erase();
  });
}

static std::optional<unsigned> matchPowerOfTwo(Value value) {
  APInt constant;
  if (matchPattern(value, m_ConstantInt(&constant)) &&
      constant.isStrictlyPositive() && constant.isPowerOf2())
    return constant.logBase2();
  return std::nullopt;
}

static LogicalResult shiftFloorDivision(arith::FloorDivSIOp op,
                                        PatternRewriter &rewriter) {
  std::optional<unsigned> shift = matchPowerOfTwo(op.getRhs());
  if (!shift)
    return failure();
  TileBuilder b(op.getLoc(), rewriter);
  rewriter.replaceOp(op, b.apply<arith::ShRSIOp>(op.getLhs(), *shift));
  return success();
}

/// The ceiling is the floor, plus one if any bit is shifted out.
static LogicalResult shiftCeilDivision(arith::CeilDivSIOp op,
                                       PatternRewriter &rewriter) {
  std::optional<unsigned> shift = matchPowerOfTwo(op.getRhs());
  if (!shift)
    return failure();
  TileBuilder b(op.getLoc(), rewriter);
  Value rest = b.apply<arith::AndIOp>(op.getLhs(), (int64_t(1) << *shift) - 1);
  Value floor = b.apply<arith::ShRSIOp>(op.getLhs(), *shift);
  rewriter.replaceOpWithNewOp<arith::AddIOp>(op, floor,
                                             b.apply<arith::MinUIOp>(rest, 1));
  return success();
}

/// Elementwise work on splats is done once, on the scalars.
struct SinkSplats : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto tile = dyn_cast<RankedTensorType>(op->getResult(0).getType());
    auto isUniform = [](Value value) {
      SplatElementsAttr constant;
      return !isa<ShapedType>(value.getType()) ||
             value.getDefiningOp<SplatOp>() ||
             matchPattern(value, m_Constant(&constant));
    };
    if (!tile || op->getNumResults() != 1 ||
        !llvm::all_of(op->getOperands(), isUniform))
      return failure();
    IRMapping scalars;
    for (Value operand : op->getOperands()) {
      SplatElementsAttr constant;
      if (auto splat = operand.getDefiningOp<SplatOp>())
        scalars.map(operand, splat.getSource());
      else if (matchPattern(operand, m_Constant(&constant)))
        scalars.map(operand,
                    arith::ConstantOp::create(
                        rewriter, op->getLoc(),
                        cast<TypedAttr>(constant.getSplatValue<Attribute>())));
    }
    Value scalar = rewriter.clone(*op, scalars)->getResult(0);
    scalar.setType(tile.getElementType());
    rewriter.replaceOpWithNewOp<SplatOp>(op, tile, scalar);
    return success();
  }
};

template <typename OpT>
static LogicalResult reshapeSplat(OpT op, PatternRewriter &rewriter) {
  auto splat = op.getSource().template getDefiningOp<SplatOp>();
  if (!splat)
    return failure();
  rewriter.replaceOpWithNewOp<SplatOp>(op, op.getType(), splat.getSource());
  return success();
}

/// Gives `op` operands and an accumulator that some instruction has.
static void legalizeMma(MmaOp op, const Hardware &hardware) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto retype = [](Value value, Type element) {
    return cast<RankedTensorType>(value.getType()).clone(element);
  };
  // Makes `op` start from `acc`, and its users take `finish` of the result.
  auto restart = [&](Value acc, function_ref<Operation *(Value)> finish) {
    op.getAccMutable().assign(acc);
    op.getResult().setType(cast<RankedTensorType>(acc.getType()));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointAfter(op);
    Operation *last = finish(op);
    op.getResult().replaceAllUsesExcept(last->getResult(0), last);
  };

  RankedTensorType sum = op.getType();
  if (sum.getElementType().isFloat() && sum.getElementTypeBitWidth() < 32)
    restart(
        b.createOrFold<arith::ExtFOp>(sum.clone(b.getF32Type()), op.getAcc()),
        [&](Value wide) { return arith::TruncFOp::create(b, sum, wide); });

  if (!op.getLhs().getType().getElementType().isFloat(8))
    return;
  bool isWarpgroup = hardware.isHopper() &&
                     sched::canMultiply(sched::MmaKind::Warpgroup,
                                        op.getLhs().getType(), op.getType());
  if (!isWarpgroup && !hardware.hasFloat8Mma()) {
    for (OpOperand *factor : {&op.getLhsMutable(), &op.getRhsMutable()})
      factor->set(arith::ExtFOp::create(
          b, retype(factor->get(), b.getF16Type()), factor->get()));
  } else if (!op.getFastAccumulation() &&
             !matchPattern(op.getAcc(), m_PosZeroFloat())) {
    Value acc = op.getAcc();
    restart(
        arith::ConstantOp::create(b, b.getZeroAttr(op.getType())),
        [&](Value product) { return arith::AddFOp::create(b, acc, product); });
  }
}

/// Every thread runs a scalar op, but an access that others can observe must
/// happen once. On a tile of one element, it does.
static void accessOnce(AccessOpInterface access) {
  bool isPlainLoad = !isa<AtomicOp, ScatterOp>(*access) &&
                     access.getOrder() == simt::MemoryOrder::Weak;
  if (isPlainLoad || isa<LoadOp, StoreOp>(*access) ||
      llvm::any_of(access->getOperandTypes(), llvm::IsaPred<ShapedType>))
    return;
  ImplicitLocOpBuilder b(access.getLoc(), access);
  auto asTile = [](Value value) {
    return RankedTensorType::get({1}, value.getType());
  };
  for (OpOperand &operand : access->getOpOperands())
    if (operand.get().getType().isIntOrFloat())
      operand.set(
          b.createOrFold<SplatOp>(asTile(operand.get()), operand.get()));
  b.setInsertionPointAfter(access);
  for (Value result : access->getResults()) {
    result.setType(asTile(result));
    auto item = ItemOp::create(b, result);
    result.replaceAllUsesExcept(item, item);
  }
}

/// Checks that the code of `op`, with the functions that it calls, is the same
/// whichever thread runs it.
static LogicalResult checkMap(MapOp op) {
  SetVector<Operation *> reached;
  reached.insert(op);
  auto check = [&](Operation *inner) -> WalkResult {
    if (auto call = dyn_cast<func::CallOp>(inner))
      reached.insert(
          SymbolTable::lookupNearestSymbolFrom(call, call.getCalleeAttr()));
    if (isa<simt::SimtDialect>(inner->getDialect()) &&
        !isa<simt::ConstantDataOp, simt::DecodeFloatOp, simt::EncodeFloatOp,
             simt::ExternCallOp, simt::FloatOp, simt::FloorDivOp,
             simt::FloorModOp, simt::IndexOp, simt::InlinePtxOp,
             simt::LocalArrayOp>(inner))
      return inner->emitError("a function that is applied to a tile's elements "
                              "cannot know its thread, work with others or "
                              "have effects");
    return WalkResult::advance();
  };
  for (size_t index = 0; index < reached.size(); ++index)
    if (reached[index]->walk(check).wasInterrupted())
      return failure();
  return success();
}

/// Refuses what no later pass could make sense of.
static LogicalResult checkKernel(func::FuncOp kernel) {
  if (!kernel.getBody().hasOneBlock() || kernel.getNumResults() ||
      !isa<func::ReturnOp>(kernel.front().back()))
    return kernel.emitError("a tile kernel is one block, and returns nothing");
  for (Type type : kernel.getArgumentTypes())
    if (!type.isIntOrFloat() && !simt::isGlobalPointer(type))
      return kernel.emitError("a kernel cannot take a parameter of type ")
             << type;
  WalkResult result = kernel.front().walk([](Operation *op) -> WalkResult {
    if (op->getNumRegions() && !isControlFlow(op) &&
        !isa<ReduceOp, ScanOp, MapOp>(op))
      return op->emitOpError("is not supported in a tile kernel");
    if (auto map = dyn_cast<MapOp>(op); map && failed(checkMap(map)))
      return WalkResult::interrupt();
    for (Type type : op->getResultTypes()) {
      if (Type scalar = getElementTypeOrSelf(type);
          scalar.isIntOrFloat() && scalar.getIntOrFloatBitWidth() > 64)
        return op->emitError("a scalar has up to 64 bits; this is ") << scalar;
      auto tile = dyn_cast<TensorType>(type);
      if (tile &&
          (!tile.hasStaticShape() || !tile.getRank() ||
           !tile.getElementType().isIntOrFloat() || tile.getNumElements() < 1 ||
           tile.getNumElements() > maxTileElements))
        return op->emitError("a tile has one dimension or more, and from 1 to ")
               << maxTileElements << " scalars; this is " << tile;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct Simplify : smalti::impl::SimplifyBase<Simplify> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (!isUnplanned(kernel))
      return;
    FailureOr<Hardware> hardware = Hardware::get(kernel);
    if (failed(hardware) || failed(checkKernel(kernel)))
      return signalPassFailure();
    kernel.walk([&](MmaOp op) { legalizeMma(op, *hardware); });

    MLIRContext *context = &getContext();
    RewritePatternSet patterns(context);
    scf::ForOp::getCanonicalizationPatterns(patterns, context);
    scf::IfOp::getCanonicalizationPatterns(patterns, context);
    scf::WhileOp::getCanonicalizationPatterns(patterns, context);
    scf::populateUpliftWhileToForPatterns(patterns);
    patterns.add<SinkSplats>(context);
    patterns.add(shiftFloorDivision).add(shiftCeilDivision);
    patterns.add(reshapeSplat<BroadcastOp>).add(reshapeSplat<ReshapeOp>);
    patterns.add(reshapeSplat<PermuteOp>);
    // Whether the rewrites converged makes no difference to the meaning.
    (void)applyPatternsGreedily(kernel, std::move(patterns));

    kernel.walk(accessOnce);
    kernel.walk([](LoopLikeOpInterface loop) { moveLoopInvariantCode(loop); });
    IRRewriter rewriter(context);
    DominanceInfo dominance(kernel);
    eliminateCommonSubExpressions(rewriter, dominance, kernel);
  }
};
} // namespace
