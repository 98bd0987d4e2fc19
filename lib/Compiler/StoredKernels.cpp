// Lists the tile kernels of a file, and tells one what a launch knows, as the
// front end would have when it traced it.

#include "smalti/Compiler/StoredKernels.h"
#include "ModuleImpl.h"
#include "Results.h"

#include "smalti/Analysis/Accesses.h"
#include "smalti/Conversion/TilePipeline.h"
#include "smalti/Dialect/Tile/Transforms.h"
#include "smalti/Target/TileIR/Import.h"

using namespace mlir;
using namespace smalti;

static SmallVector<func::FuncOp> getKernels(ModuleOp module) {
  return llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function->hasAttr(tile::kernelAttrName) &&
               !function.isExternal();
      });
}

static std::string describe(func::FuncOp kernel, BlockArgument parameter) {
  if (!simt::isGlobalPointer(parameter.getType()))
    return llvm::formatv("{0}", parameter.getType());
  auto pointee = kernel.getArgAttrOfType<StringAttr>(parameter.getArgNumber(),
                                                     tileir::pointeeAttrName);
  return pointee ? "ptr " + pointee.str() : "ptr";
}

StoredFile smalti::readKernels(std::string_view content,
                               const std::string &sourceName,
                               const std::string &arch) {
  StoredFile file;
  Module::Impl &impl = file.module.getImpl();
  ScopedDiagnosticHandler handler(&impl.context, [&](Diagnostic &diagnostic) {
    appendMessages(diagnostic, file.messages);
  });
  OwningOpRef<ModuleOp> read =
      parseModule(content, sourceName, &impl.context, arch);
  if (!read)
    return file;
  file.messages.clear();
  impl.op = std::move(read);
  SymbolTableCollection symbols;
  for (func::FuncOp kernel : getKernels(*impl.op)) {
    StoredKernel &listed = file.kernels.emplace_back(kernel.getName().str());
    for (BlockArgument parameter : kernel.getArguments())
      listed.parameters.push_back(describe(kernel, parameter));
    kernel.walk([&](LLVM::AddressOfOp op) {
      // The importer's own are private, and keep nothing between launches.
      LLVM::GlobalOp global = op.getGlobal(symbols);
      if (global && !global.getConstant() &&
          global.getLinkage() != LLVM::Linkage::Private)
        listed.variables.push_back(global.getName().str());
    });
  }
  return file;
}

/// The parameter or the op that `pointer` is an offset from.
static Value findOrigin(Value pointer) {
  while (
      isa_and_nonnull<LLVM::GEPOp, LLVM::IntToPtrOp, LLVM::PtrToIntOp,
                      tile::AssumeOp, tile::ArrayOp>(pointer.getDefiningOp()))
    pointer = pointer.getDefiningOp()->getOperand(0);
  return pointer;
}

static std::vector<unsigned> findWritten(func::FuncOp kernel) {
  DenseSet<Value> written;
  bool isKnown = isUnplanned(kernel);
  kernel.walk([&](tile::AccessOpInterface access) {
    if (!writes(access))
      return;
    // Each op that writes has its value first, and then where that goes.
    Value origin = findOrigin(access->getOperand(1));
    written.insert(origin);
    isKnown &= origin.getDefiningOp<LLVM::AddressOfOp>() ||
               (simt::isGlobalPointer(origin.getType()) &&
                llvm::is_contained(kernel.getArguments(), origin));
  });
  std::vector<unsigned> numbers;
  for (BlockArgument parameter : kernel.getArguments())
    if (simt::isGlobalPointer(parameter.getType()) &&
        (!isKnown || written.contains(parameter)))
      numbers.push_back(parameter.getArgNumber());
  return numbers;
}

/// The low half of `offsets`, if they are sums and products of narrow integers.
static Value narrow(Value offsets, DenseMap<Value, Value> &known,
                    unsigned depth = 0) {
  constexpr unsigned maxDepth = 32;
  Operation *op = offsets.getDefiningOp();
  if (!op || depth == maxDepth || known.contains(offsets))
    return known.lookup(offsets);
  ImplicitLocOpBuilder b(op->getLoc(), op);
  Type type = tile::withElement(offsets.getType(), b.getI32Type());
  known[offsets] = {};
  if (matchPattern(offsets, m_Constant()))
    return known[offsets] = b.createOrFold<arith::TruncIOp>(type, offsets);
  bool isExtension = isa<arith::ExtSIOp, arith::ExtUIOp>(op);
  if (isExtension && op->getOperand(0).getType() == type)
    return known[offsets] = op->getOperand(0);
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp, tile::BroadcastOp,
           tile::ReshapeOp, tile::SplatOp>(op))
    return {};
  SmallVector<Value> operands;
  for (Value operand : op->getOperands())
    if (!operands.emplace_back(narrow(operand, known, depth + 1)))
      return {};
  Operation *low = b.OpBuilder::create(
      op->getLoc(), op->getName().getIdentifier(), operands, type);
  return known[offsets] = low->getResult(0);
}

/// An offset within an array is its own low half.
static void narrowOffsets(func::FuncOp kernel) {
  DenseMap<Value, Value> known;
  auto isInArray = [&](Value base) {
    return llvm::is_contained(kernel.getArguments(), findOrigin(base));
  };
  kernel.walk([&](Operation *op) {
    TypeSwitch<Operation *>(op)
        .Case([&](tile::ArrayOp array) {
          if (isInArray(array.getBase()))
            array->removeAttr(tile::wideAttrName);
        })
        .Case<tile::GatherOp, tile::ScatterOp, tile::AtomicOp>([&](auto op) {
          if (isInArray(op.getBase()) &&
              getElementTypeOrSelf(op.getOffsets()).isInteger(64))
            if (Value low = narrow(op.getOffsets(), known))
              op.getOffsetsMutable().assign(low);
        });
  });
}

static void applyWord(func::FuncOp kernel, unsigned index, Word word) {
  auto b = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &kernel.front());
  if (!word.isWanted)
    return (void)kernel.insertArgument(index, b.getI64Type(), {}, b.getLoc());
  BlockArgument parameter = kernel.getArgument(index);
  Type type = parameter.getType();
  if (type.isFloat() && type.getIntOrFloatBitWidth() < 32) {
    parameter.setType(b.getF32Type());
    kernel.setType(b.getFunctionType(kernel.front().getArgumentTypes(),
                                     kernel.getResultTypes()));
    auto rounded = arith::TruncFOp::create(b, type, parameter);
    parameter.replaceAllUsesExcept(rounded, rounded);
  }
  auto given =
      kernel.getArgAttrOfType<IntegerAttr>(index, tile::divisorAttrName);
  if (word.divisor > (given ? given.getValue().getLimitedValue() : 1))
    kernel.setArgAttr(index, tile::divisorAttrName,
                      b.getI32IntegerAttr(int32_t(word.divisor)));
  if (word.isPositive)
    kernel.setArgAttr(index, tile::positiveAttrName, b.getUnitAttr());
  if (word.isOne && type.isInteger() && isUnplanned(kernel))
    parameter.replaceAllUsesWith(arith::ConstantIntOp::create(b, type, 1));
}

std::vector<unsigned> smalti::specializeKernel(Module &module, unsigned index,
                                               const LaunchFacts &facts) {
  Module::Impl &impl = module.getImpl();
  std::lock_guard lock(impl.mutex);
  impl.context.loadDialect<tile::TileDialect>();
  func::FuncOp kernel = getKernels(*impl.op)[index];
  for (auto other : llvm::make_early_inc_range(impl.op->getOps<func::FuncOp>()))
    if (other != kernel &&
        (other->hasAttr(tile::kernelAttrName) || simt::getLaunch(other)))
      other.erase();
  for (auto [position, word] : llvm::enumerate(facts.words))
    applyWord(kernel, position, word);
  if (facts.isSmall && isUnplanned(kernel))
    narrowOffsets(kernel);
  if (facts.overlaps)
    kernel.walk([](tile::AccessOpInterface access) {
      access->setAttr("alias", Builder(access).getI32IntegerAttr(0));
    });
  tile::eraseDeadOps(kernel);
  return findWritten(kernel);
}
