// Checks the types and the structure of a Tile IR kernel. What the verifiers of
// the ops that it becomes can see, such as a product's shapes, is left to them.

#include "Program.h"

using namespace smalti;
using namespace smalti::tileir;
using llvm::function_ref;
using llvm::Twine;

namespace {
/// Where a block's terminator may go, and what it takes there.
struct Targets {
  std::optional<ArrayRef<ValueId>> yield, next, out;
  bool mayReturn = false;
  /// The block is part of the region of a reduction or a scan.
  bool isCombiner = false;
};

class Checker {
public:
  Checker(const Program &program, const Kernel &kernel)
      : program(program), kernel(kernel) {}

  bool checkKernel();

private:
  const Type &type(ValueId value) const { return *kernel.types[value]; }
  bool match(ArrayRef<ValueId> a, ArrayRef<ValueId> b) const {
    return llvm::equal(
        a, b, [&](ValueId x, ValueId y) { return type(x) == type(y); });
  }
  bool areIndices(ArrayRef<ValueId> values) const {
    return llvm::all_of(values, [&](ValueId x) { return type(x).isIndex(); });
  }
  bool areTokens(ArrayRef<ValueId> values) const {
    return llvm::all_of(values,
                        [&](ValueId x) { return type(x).kind == Type::Token; });
  }

  bool require(const Op &op, bool holds, const Twine &complaint);
  bool checkBlock(const Op &owner, const Block &block, const Targets &targets,
                  unsigned &depth);
  bool checkOp(const Op &op, const Targets &targets, unsigned &depth);
  bool checkControl(const Op &op, const Targets &targets, unsigned &depth);
  bool checkCombination(const Op &op, unsigned depth);
  bool fitsAccess(const Op &op, Access access) const;
  bool fitsView(const Op &op, const Type &view) const;
  bool fitsEffect(const Op &op) const;
  bool fitsValue(const Op &op) const;

  const Program &program;
  const Kernel &kernel;
};
} // namespace

static Type getTile(Element element, const Shape &shape) {
  return {.element = element, .shape = shape};
}

static bool isArithmetic(const Type &type) {
  return type.isFloats() && type.element <= Element::F64;
}

/// Whether `part` is one of the equal parts of `whole`, as far as kinds go.
static bool isPartOf(const Type &part, const Type &whole) {
  return part.kind == Type::Tile && whole.kind == Type::Tile &&
         part.element == whole.element && part.isPointer == whole.isPointer &&
         part.shape.size() == whole.shape.size();
}

static bool canPad(const Type &view) {
  using enum Element;
  switch (view.padding) {
  case Padding::Zero:
    return true;
  case Padding::NaN:
    return view.element >= F16 && view.element != E2M1;
  case Padding::NegativeZero:
    return view.element >= F16 && view.element <= E5M2;
  default:
    return view.element >= F16 && view.element <= E5M2 && view.element != E4M3;
  }
}

bool Checker::require(const Op &op, bool holds, const Twine &complaint) {
  if (holds)
    return true;
  mlir::Location location = op.location;
  if (mlir::isa<mlir::UnknownLoc>(location))
    location = mlir::FileLineColLoc::get(location.getContext(),
                                         program.sourceName, 0, 0);
  mlir::emitError(location) << "Tile IR's " << getName(op.opcode)
                            << " at offset " << op.offset << " " << complaint;
  return false;
}

bool Checker::fitsView(const Op &op, const Type &view) const {
  if (view.kind != Type::View || op.rest.size() != view.shape.size())
    return false;
  for (auto [dim, value] : llvm::enumerate(op.rest))
    if (!type(value).isIntegers() ||
        type(value).shape != Shape(view.sparse == dim, view.shape[dim]))
      return false;
  return true;
}

bool Checker::fitsAccess(const Op &op, Access access) const {
  using enum Opcode;
  const Type &place = type(access.place);
  bool isView =
      llvm::is_contained({LoadView, StoreView, AtomicRedView}, op.opcode);
  if (isView ? !fitsView(op, place) : !place.isPointers())
    return false;
  SmallVector<ValueId> values(ArrayRef(op.results).drop_back());
  llvm::append_range(values, op.operands);
  values.erase(llvm::find(values, access.place));
  if (op.other)
    values.push_back(*op.other);
  Type tile = getTile(place.element, place.shape);
  return areTokens(op.results.back()) &&
         llvm::all_of(values, [&](ValueId x) { return type(x) == tile; }) &&
         (!op.mask || type(*op.mask) == getTile(Element::I1, place.shape));
}

/// For the ops that do not have exactly one result, and those on tokens.
bool Checker::fitsEffect(const Op &op) const {
  using enum Opcode;
  switch (op.opcode) {
  case Assert:
    return type(op.operands[0]) ==
           getTile(Element::I1, type(op.operands[0]).shape);
  case Print:
    return op.results.size() <= 1 && areTokens(op.results) &&
           llvm::all_of(op.rest,
                        [&](ValueId x) { return type(x).kind == Type::Tile; });
  case GetTileBlockId:
  case GetNumTileBlocks:
    return llvm::all_of(op.results, [&](ValueId x) {
      return type(x) == getTile(Element::I32, {});
    });
  case GetTensorShape:
  case GetIndexSpaceShape: {
    const Type &view = type(op.operands[0]);
    return view.kind ==
               (op.opcode == GetTensorShape ? Type::TensorView : Type::View) &&
           op.results.size() == view.extents.size() && areIndices(op.results);
  }
  case MakeToken:
  case JoinTokens:
  case LaunchDependents:
  case GridWait:
  case FenceAlias:
    return areTokens(op.results) && areTokens(op.rest);
  default:
    return fitsValue(op);
  }
}

bool Checker::fitsValue(const Op &op) const {
  using enum Opcode;
  const Type &to = type(op.results[0]);
  // The first operand and the last.
  const Type &x = op.operands.empty() ? to : type(op.operands.front());
  const Type &y = op.operands.empty() ? to : type(op.operands.back());
  auto all = [&](function_ref<bool(const Type &)> holds) {
    return holds(to) && llvm::all_of(op.operands, [&](ValueId value) {
             return holds(type(value));
           });
  };
  bool isAlike = all([&](const Type &each) { return each == to; });
  bool hasOneShape = all([&](const Type &each) {
    return each.kind == Type::Tile && each.shape == to.shape;
  });
  bool isScalarPointer = x.isPointers() && x.shape.empty();
  Type mask = getTile(Element::I1, to.shape);
  // clang-format off
  switch (op.opcode) {
  case AbsI: case AddI: case AndI: case DivI: case MaxI: case MinI: case MulHiI:
  case MulI: case NegI: case OrI: case RemI: case ShLI: case ShRI: case SubI:
  case XOrI:
    return isAlike && x.isIntegers();
    // clang-format on
  case CmpF:
  case CmpI:
    return hasOneShape && x == y && to == mask &&
           (op.opcode == CmpF ? x.isFloats() : x.isIntegers());
  case Select:
    return hasOneShape && x == mask && y == to && type(op.operands[1]) == to;
  case PowI:
    return hasOneShape && x == to && isArithmetic(x) && y.isIntegers();
  case Bitcast:
    return hasOneShape && x.isNumbers() && to.isNumbers() &&
           getStoredBits(x.element) == getStoredBits(to.element) &&
           (x.element == Element::I1) == (to.element == Element::I1);
  case ExtI:
  case TruncI:
    return hasOneShape && x.isIntegers() && to.isIntegers() &&
           (op.opcode == ExtI) == (x.getBits() < to.getBits());
  case FToF:
  case FToI:
  case IToF:
    return hasOneShape && x.isNumbers() && to.isNumbers() &&
           x.isFloats() == (op.opcode != IToF) &&
           to.isFloats() == (op.opcode != FToI);
  case IntToPtr:
    return hasOneShape && x == getTile(Element::I64, x.shape) && to.isPointer;
  case PtrToInt:
    return hasOneShape && x.isPointer && to == getTile(Element::I64, x.shape);
  case PtrToPtr:
    return hasOneShape && x.isPointer && to.isPointer;
  case Offset:
    return hasOneShape && x == to && x.isPointer && y.isIntegers();
  case Assume:
    return isAlike && x.kind != Type::Token;
  case Constant:
    return isConstantOf(to, op.text);
  case Iota:
    return to.isIntegers() && to.shape.size() == 1;
  case Reshape:
    return x.kind == Type::Tile && to.kind == Type::Tile &&
           x.element == to.element && x.isPointer == to.isPointer &&
           x.getSize() == to.getSize();
  case Broadcast:
    return isPartOf(x, to) &&
           llvm::equal(x.shape, to.shape,
                       [](int64_t a, int64_t b) { return a == 1 || a == b; });
  case Permute:
    return isPartOf(x, to) && op.permutation.size() == x.shape.size();
  case Cat:
    return isPartOf(x, to) && x == y && op.number < x.shape.size();
  case Extract:
    return isPartOf(to, x) && areIndices(op.rest);
  case Insert:
    return isPartOf(x, to) && y == to && areIndices(op.rest);
  case Pack:
  case Unpack:
    return all([](const Type &each) {
      return each.isNumbers() && each.shape.size() == 1 &&
             each.element != Element::I1;
    });
  case MmaI:
    return y == to && all([](const Type &each) {
             return each.isIntegers() && each.shape.size() >= 2 &&
                    each.getBits() >= 8;
           });
  case MmaF:
    return y == to && all([](const Type &each) {
             return each.isFloats() && each.shape.size() >= 2 &&
                    each.element <= Element::E5M2;
           });
  case MmaFScaled:
    for (unsigned side : {0, 1})
      if (!llvm::equal(type(op.operands[side]).shape,
                       type(op.operands[3 + side]).shape,
                       [](int64_t a, int64_t b) { return a % b == 0; }))
        return false;
    return type(op.operands[2]) == to && all([](const Type &each) {
             return each.isFloats() && each.shape.size() >= 2;
           }) &&
           to.element == Element::F32;
  case GetGlobal:
    return isScalarPointer && program.globals.contains(op.text);
  case Alloca:
    return isScalarPointer;
  case MakeTensorView:
    return isScalarPointer && to.kind == Type::TensorView &&
           x.element == to.element && areIndices(op.rest) &&
           areIndices(op.strides) &&
           size_t(llvm::count(to.extents, dynamic)) == op.rest.size() &&
           size_t(llvm::count(to.strides, dynamic)) == op.strides.size();
  case MakePartitionView:
  case MakeStridedView:
  case MakeGatherView:
    return to.kind == Type::View && canPad(to) &&
           x == Type{.kind = Type::TensorView,
                     .element = to.element,
                     .extents = to.extents,
                     .strides = to.strides};
  default:
    return isAlike && isArithmetic(x);
  }
}

bool Checker::checkCombination(const Op &op, unsigned depth) {
  const Block &body = op.regions[0];
  size_t count = op.rest.size();
  bool fits =
      count && op.results.size() == count && body.arguments.size() == 2 * count;
  SmallVector<ValueId> scalars;
  for (size_t index = 0; fits && index < count; ++index) {
    Type tile = type(op.rest[index]), scalar = getTile(tile.element, {});
    fits = tile.isNumbers() && op.number < tile.shape.size() &&
           type(body.arguments[2 * index]) == scalar &&
           type(body.arguments[2 * index + 1]) == scalar;
    if (fits && op.opcode == Opcode::Reduce)
      tile.shape.erase(tile.shape.begin() + op.number);
    fits &= type(op.results[index]) == tile;
    scalars.push_back(body.arguments[2 * index]);
  }
  return require(op, fits, "has types that do not fit it") &&
         checkBlock(op, body, {.yield = scalars, .isCombiner = true}, depth);
}

bool Checker::checkControl(const Op &op, const Targets &targets,
                           unsigned &depth) {
  bool isFor = op.opcode == Opcode::For;
  ArrayRef<ValueId> arguments = op.regions[0].arguments;
  for (ValueId value : llvm::concat<const ValueId>(op.results, arguments))
    if (!require(op, type(value).kind <= Type::Token, "cannot carry a view"))
      return false;
  unsigned inner = depth + 1;
  if (op.opcode != Opcode::If) {
    Targets loop = {.next = op.rest, .isCombiner = targets.isCombiner};
    if (!isFor)
      loop.out = op.results;
    bool fits = arguments.size() == op.rest.size() + isFor &&
                match(arguments.drop_front(isFor), op.rest);
    if (fits && isFor)
      fits = match(op.results, op.rest) && areIndices(arguments[0]) &&
             match(op.operands, ValueIds(3, arguments[0]));
    return require(op, fits, "has types that do not fit it") &&
           checkBlock(op, op.regions[0], loop, inner);
  }
  Targets branch = targets;
  branch.yield = op.results;
  unsigned other = inner;
  if (!require(op,
               type(op.operands[0]) == getTile(Element::I1, {}) &&
                   arguments.empty() && op.regions[1].arguments.empty(),
               "has types that do not fit it") ||
      !checkBlock(op, op.regions[0], branch, inner) ||
      !checkBlock(op, op.regions[1], branch, other))
    return false;
  // What follows it may become part of a branch.
  if (op.mayExit)
    depth = std::max(inner, other);
  return true;
}

/// Whether the translation has the rounding mode of `op`.
static bool canRound(const Op &op, const Type &to) {
  using enum Rounding;
  bool isDirected = op.rounding <= Up;
  switch (op.opcode) {
  case Opcode::DivI:
    return op.rounding != Nearest && isDirected;
  case Opcode::FToI:
    return op.rounding == IntegerToZero || op.rounding == Zero;
  case Opcode::IToF:
    return op.rounding == Nearest;
  case Opcode::FToF:
    return op.rounding == Nearest ||
           ((isDirected || op.rounding == Away) &&
            (to.getBits() > 8 || to.element == Element::E8M0));
  default:
    return op.rounding <= Full;
  }
}

bool Checker::checkOp(const Op &op, const Targets &targets, unsigned &depth) {
  using enum Opcode;
  std::optional<Access> access = getAccess(op);
  bool isScalar = !access && op.opcode != Print && op.opcode != Assert &&
                  op.opcode != Reduce && op.opcode != Scan;
  for (ValueId result : op.results) {
    const Type &made = type(result);
    isScalar &= made.isNumbers() && made.shape.empty();
    if (!require(op, made.kind != Type::Scalar && made.kind != Type::Function,
                 "has a result that is no tile, view or token") ||
        !require(op, made.getSize() <= tile::maxTileElements,
                 "makes a tile of more than " + Twine(tile::maxTileElements) +
                     " elements"))
      return false;
  }
  for (ValueId operand : op.operands)
    isScalar &= type(operand).shape.empty();
  if (!require(op, isScalar || !targets.isCombiner,
               "cannot be part of a reduction or a scan"))
    return false;
  if (op.opcode == Reduce || op.opcode == Scan)
    return checkCombination(op, depth + 1);
  if (!op.regions.empty())
    return checkControl(op, targets, depth);

  bool fits = (!op.token || areTokens(*op.token)) &&
              (access ? fitsAccess(op, *access) : fitsEffect(op));
  if (!require(op, fits, "has types that do not fit it"))
    return false;
  if (op.results.empty())
    return true;
  const Type &to = type(access ? access->place : op.results[0]);
  if (to.getBits() == 4 && (access || op.opcode == Offset))
    return require(op, findPairedDim(to) && op.opcode != AtomicRedView,
                   "can reach 4-bit elements only in pairs, by loads and "
                   "stores of a view with a static stride of 1");
  return require(op, canRound(op, to), "cannot round in this way") &&
         require(
             op,
             op.opcode != Alloca ||
                 (op.number <= 8 * maxAllocation / getStoredBits(to.element) &&
                  llvm::isPowerOf2_64(op.alignment) &&
                  op.alignment <= maxAlignment),
             "takes up to " + Twine(maxAllocation) +
                 " bytes, aligned to a power of two up to " +
                 Twine(maxAlignment));
}

bool Checker::checkBlock(const Op &owner, const Block &block,
                         const Targets &targets, unsigned &depth) {
  if (!require(owner, !block.ops.empty(), "has an empty region"))
    return false;
  for (const Op &op : ArrayRef(block.ops).drop_back())
    if (!require(op, !op.endsBlock(), "is not the last op of its block") ||
        !require(op, depth <= maxNesting,
                 "is within or after more than " + Twine(maxNesting) +
                     " regions and early exits") ||
        !checkOp(op, targets, depth))
      return false;
  const Op &last = block.ops.back();
  std::optional<ArrayRef<ValueId>> expected;
  if (last.opcode == Opcode::Yield)
    expected = targets.yield;
  else if (last.opcode == Opcode::Continue)
    expected = targets.next;
  else if (last.opcode == Opcode::Break)
    expected = targets.out;
  else if (last.opcode == Opcode::Return && targets.mayReturn)
    expected.emplace();
  return require(last, expected.has_value(), "cannot end this block") &&
         require(last, match(last.rest, *expected),
                 "has types that do not fit it");
}

bool Checker::checkKernel() {
  auto refuse = [&](StringRef complaint) {
    mlir::emitError(kernel.location)
        << "the Tile IR kernel '" << kernel.name << "' " << complaint;
    return false;
  };
  for (ValueId parameter : kernel.body.arguments)
    if (type(parameter).kind != Type::Tile || !type(parameter).shape.empty())
      return refuse("has a parameter that is no number or pointer");
  if (kernel.body.ops.empty())
    return refuse("is empty");
  unsigned depth = 0;
  return checkBlock(kernel.body.ops[0], kernel.body, {.mayReturn = true},
                    depth);
}

mlir::LogicalResult tileir::checkKernel(const Program &program,
                                        const Kernel &kernel) {
  return mlir::success(Checker(program, kernel).checkKernel());
}
