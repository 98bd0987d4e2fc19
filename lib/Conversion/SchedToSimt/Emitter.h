// Writes out what one thread does for each op of a scheduled kernel.

#ifndef SMALTI_CONVERSION_SCHEDTOSIMT_EMITTER_H
#define SMALTI_CONVERSION_SCHEDTOSIMT_EMITTER_H

#include "Role.h"
#include "smalti/Analysis/Accesses.h"
#include "smalti/Analysis/Hardware.h"
#include "smalti/Analysis/IndexAnalysis.h"
#include "smalti/Dialect/Sched/MmaLayouts.h"

namespace smalti::sched {

struct ConversionPlan;

/// Each value of the kernel becomes a list of scalars: a tile its registers, a
/// buffer its address, a pending tile its accumulators.
class Emitter {
public:
  /// Emits into `body`, which has the kernel's parameters.
  Emitter(mlir::func::FuncOp kernel, const Hardware &hardware,
          mlir::Block *body);

  mlir::LogicalResult run();

  /// The attributes of the parameters that were added to the body.
  llvm::ArrayRef<mlir::NamedAttribute> getHiddenParameters() const {
    return hiddenAttrs;
  }
  unsigned getNumThreads() const { return numThreads; }

private:
  // Emitter.cpp
  mlir::LogicalResult emit(mlir::Block &block);
  mlir::LogicalResult emit(mlir::Operation *op);
  mlir::LogicalResult checkLayouts(mlir::Operation *op);
  mlir::LogicalResult emitControlFlow(mlir::Operation *op);
  mlir::LogicalResult emitRoles(RolesOp op);
  mlir::LogicalResult emitRole(mlir::Block &block);
  Scalars flatten(mlir::ValueRange operands);
  void unflatten(mlir::ValueRange targets, mlir::ValueRange scalars);
  llvm::SmallVector<mlir::Type> flattenTypes(mlir::TypeRange types);
  mlir::Value getHiddenParameter(mlir::Type type, llvm::StringRef name,
                                 mlir::Attribute value);
  void lower(tile::BlockIdOp op);
  void lower(tile::NumBlocksOp op);
  void lower(tile::PrintOp op);
  void lower(tile::AssertOp op);

  // Elementwise.cpp
  mlir::LogicalResult emitConstant(mlir::arith::ConstantOp op);
  void emitElementwise(mlir::Operation *op);
  /// The bits of a register's index that the comparison `value` does not depend
  /// on, as when an aligned run meets an aligned bound.
  unsigned getSteadyRegisters(mlir::Value value) const;
  mlir::LogicalResult emitShapeChange(mlir::Operation *op);
  void lower(tile::MapOp op);
  void lower(tile::IotaOp op);
  void lower(tile::SplatOp op);
  /// `value`, which holds a `from`, as a `to`. Both are floats.
  mlir::Value castFloat(mlir::Value value, mlir::Type from, mlir::Type to);

  // Exchanges.cpp
  mlir::LogicalResult emitReduction(ReduceOp op);
  /// What `combiner` makes of `x` and `y`. On an error it sets `hasFailed`.
  Scalars combine(mlir::Region &combiner, const Scalars &x, const Scalars &y,
                  bool &hasFailed);
  /// For each register, what each of `tiles` has there.
  llvm::SmallVector<Scalars> getItems(mlir::ValueRange tiles) const;
  void setItems(mlir::ValueRange tiles, llvm::ArrayRef<Scalars> items);
  void lower(ConvertLayoutOp op);
  Scalars convertInWarp(ConvertLayoutOp op);
  Scalars convertInShared(ConvertLayoutOp op, const ConversionPlan &plan);
  bool canStoreMatrices(mlir::Value predicate) const {
    return hardware.hasStoreMatrix() && !predicate && role.numBlocks == 1;
  }
  void lower(StageOp op);
  void lower(ReadOp op);
  void lower(TakeOp op);
  mlir::Value shuffle(simt::ShuffleKind kind, mlir::Value value,
                      mlir::Value lane);

  // Scans.cpp
  class Scanner;
  mlir::LogicalResult emitScan(ScanOp op);

  // GlobalMemory.cpp
  void lower(tile::GatherOp op);
  void lower(tile::ScatterOp op);
  void lower(tile::AtomicOp op);
  mlir::Value getPointer(mlir::Value base, mlir::Value offset,
                         mlir::Type element);
  mlir::Value getOwnerPredicate(mlir::Value tile);
  /// Makes an access for the registers of each run.
  using RunEmitter = llvm::function_ref<Scalars(llvm::ArrayRef<unsigned> run,
                                                mlir::Value predicate)>;
  template <typename OpT>
  Scalars emitRuns(OpT op, mlir::Type element, RunEmitter emitRun);

  // Products.cpp
  void lower(MmaOp op);
  Scalars multiplyByScalars(MmaOp op);
  Scalars multiplyByWarps(MmaOp op);

  // WarpgroupProducts.cpp
  void lower(mlir::arith::MulFOp op);
  void lower(MmaStartOp op);
  void lower(MmaAsyncOp op);
  void lower(MmaWaitOp op);
  Scalars beginAccumulators(mlir::Value tile);
  Scalars issueProducts(mlir::Operation *op, mlir::RankedTensorType type,
                        llvm::ArrayRef<mlir::Value> accumulators);
  Scalars endAccumulators(mlir::RankedTensorType type,
                          mlir::ValueRange accumulators);
  Scalars multiplyByWarpgroups(MmaOp op);

  // Channels.cpp
  void lower(ChannelOp op);
  void lower(AcquireOp op);
  void lower(CommitOp op);
  void lower(WaitOp op);
  void lower(ReleaseOp op);
  void lower(TakeTurnOp op);
  void lower(PassTurnOp op);

  // Copies.cpp
  void lower(CopyOp op);
  /// The addresses of the runs that start in these registers.
  Scalars getCopySources(CopyOp op, llvm::ArrayRef<unsigned> runs);

  // CopyEngine.cpp
  void lower(TmaLoadOp op);
  void lower(TmaStoreOp op);
  mlir::Value getTensorMap(mlir::Value array, const Slabs &slabs,
                           llvm::ArrayRef<int64_t> box);

  Scalars get(mlir::Value value) const { return lowered.at(value); }
  mlir::Value getScalar(mlir::Value value) const {
    return lowered.at(value)[0];
  }
  mlir::Value getSharedAddress(unsigned offset) {
    return b.add(sharedBase, offset);
  }

  /// A position in a channel's ring, in variables of the thread.
  struct Cursor {
    mlir::Value slot, phase;
  };
  struct Channel {
    Cursor acquired, awaited, released;
    /// What fills a slot, and how it is read.
    unsigned tmaBytes = 0;
    bool copies = false, hasAsyncReader = false, hasThreadReader = false;
    /// The barrier of the slot being filled, and the thread that runs its TMA.
    mlir::Value filling, isIssuer;
  };
  /// Returns the slot and the phase at `cursor`, and moves it on.
  std::pair<mlir::Value, mlir::Value> advance(Cursor cursor, ChannelOp channel);
  mlir::Value getBarrier(ChannelOp channel, mlir::Value slot, bool isFull);
  void setBuffers(mlir::ValueRange buffers, ChannelOp channel,
                  mlir::Value slot);

  mlir::func::FuncOp kernel;
  Hardware hardware;
  PlanAttr plan;
  IndexAnalysis indices;
  Accesses accesses;
  mlir::Block *body;
  ScalarBuilder b;
  Role role;
  unsigned numThreads;
  mlir::Value sharedBase;
  /// A block that the first thread runs before all else.
  mlir::Block *prologue = nullptr;
  llvm::DenseMap<mlir::Value, Scalars> lowered;
  llvm::DenseMap<mlir::Value, Channel> channels;
  llvm::SmallVector<mlir::NamedAttribute> hiddenAttrs;
};

/// The type of the tensor cores for factors of type `element`.
simt::MmaType getMmaType(mlir::Type element, bool isUnsigned = false);

/// The accumulators that hold a pending `tile`.
llvm::SmallVector<mlir::Type> getAccumulatorTypes(mlir::RankedTensorType tile);

/// The registers of one instruction's fragment of a factor, from the `origin`
/// of the fragment, where `getValue` gives those of the tile in `layout`.
Scalars getFactorFragment(ScalarBuilder &b, LayoutAttr layout, Factor factor,
                          mlir::Type element, Coordinates origin,
                          llvm::function_ref<mlir::Value(unsigned)> getValue);

/// The registers of `layout` in the fragment of an accumulator at `origin`.
llvm::SmallVector<unsigned> getAccumulatorFragment(LayoutAttr layout,
                                                   Coordinates origin,
                                                   int64_t rows,
                                                   int64_t columns);

/// The origins of the fragments that a thread has of an accumulator.
llvm::SmallVector<Coordinates>
getFragmentOrigins(LayoutAttr layout, int64_t rows, int64_t columns);

} // namespace smalti::sched

#endif // SMALTI_CONVERSION_SCHEDTOSIMT_EMITTER_H
