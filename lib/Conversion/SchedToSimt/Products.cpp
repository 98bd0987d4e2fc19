// Lowers matrix products to multiply-adds and to mma.sync.

#include "Emitter.h"
#include "SharedTile.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;
using simt::MmaType;

/// A product with more multiply-adds a thread becomes a loop.
static constexpr int64_t maxUnrolled = 512;

MmaType sched::getMmaType(Type element, bool isUnsigned) {
  return TypeSwitch<Type, MmaType>(element)
      .Case([](Float16Type) { return MmaType::F16; })
      .Case([](BFloat16Type) { return MmaType::BF16; })
      .Case([](FloatTF32Type) { return MmaType::TF32; })
      .Case([](Float8E4M3FNType) { return MmaType::E4M3; })
      .Case([](Float8E5M2Type) { return MmaType::E5M2; })
      .Case([](Float64Type) { return MmaType::F64; })
      .Default([&](Type) { return isUnsigned ? MmaType::U8 : MmaType::S8; });
}

SmallVector<Coordinates>
sched::getFragmentOrigins(LayoutAttr layout, int64_t rows, int64_t columns) {
  SmallVector<Coordinates> origins;
  for (unsigned index : llvm::seq(layout.getNumRegisters())) {
    Coordinates origin = layout.getCoordinates(index);
    if (origin.end()[-2] % rows == 0 && origin.back() % columns == 0)
      origins.push_back(origin);
  }
  return origins;
}

/// The register at `place` in a fragment, which repeats a smaller tile.
static unsigned getFragmentRegister(LayoutAttr layout, Coordinates place) {
  for (auto [coordinate, extent] : llvm::zip(place, layout.getShape()))
    coordinate %= extent;
  return layout.getRegister(place);
}

SmallVector<unsigned> sched::getAccumulatorFragment(LayoutAttr layout,
                                                    Coordinates origin,
                                                    int64_t rows,
                                                    int64_t columns) {
  SmallVector<unsigned> fragment;
  for (int64_t column = 0; column < columns; column += fragmentColumns) {
    for (int64_t row = 0; row < rows; row += 8) {
      for (int64_t next : {0, 1}) {
        Coordinates element = origin;
        element.end()[-2] += row;
        element.back() += column + next;
        fragment.push_back(getFragmentRegister(layout, element));
      }
    }
  }
  return fragment;
}

Scalars sched::getFactorFragment(ScalarBuilder &b, LayoutAttr layout,
                                 Factor factor, Type element,
                                 Coordinates origin,
                                 function_ref<Value(unsigned)> getValue) {
  if (element.isF64())
    return {getValue(layout.getRegister(origin))};
  unsigned depth = getDepthDim(factor, origin.size());
  unsigned run = 4 / tile::getElementBytes(element);
  Scalars words;
  for (unsigned half : {0, 1}) {
    for (int64_t row = 0; row < (factor == Factor::Lhs ? 16 : 8); row += 8) {
      Coordinates place = origin;
      place.end()[-2] += row;
      place[depth] += half * 4 * run;
      Scalars values;
      for (; values.size() < run; ++place[depth])
        values.push_back(getValue(getFragmentRegister(layout, place)));
      words.push_back(b.bitcast(b.join(values), b.getI32Type()));
    }
  }
  return words;
}

/// Where the `factor` is read, at `depth`, for the sum at `coordinates`.
static Coordinates project(Coordinates coordinates, Factor factor,
                           int64_t depth) {
  coordinates[getDepthDim(factor, coordinates.size())] = depth;
  return coordinates;
}

Scalars Emitter::multiplyByScalars(MmaOp op) {
  LayoutAttr layout = getLayout(op);
  Type sum = op.getType().getElementType();
  int64_t depth = getTileType(op.getLhs().getType()).getShape().back();
  int64_t step = depth;
  if (depth * layout.getNumRegisters() > maxUnrolled) {
    // A step must not start within a vector of a factor.
    int64_t run =
        vectorBytes / tile::getElementBytes(getTileType(op.getLhs().getType()));
    int64_t wanted = std::max(maxUnrolled / layout.getNumRegisters(), run);
    step = std::min<int64_t>(llvm::bit_floor(uint64_t(wanted)), depth & -depth);
  }

  struct Reader {
    Factor factor;
    Type element;
    bool isUnsigned;
    LayoutAttr layout;
    SharedTile tile;
    DenseMap<unsigned, Value> widened;
  };
  auto emitSteps = [&](Value start, Scalars sums) {
    auto makeReader = [&](Factor factor, Value buffer, bool isUnsigned) {
      auto type = cast<BufferType>(buffer.getType());
      LayoutAttr own =
          getFactorLayout(MmaKind::Fma, layout, factor, type.getTileType());
      Reader reader = {factor,
                       type.getElementType(),
                       isUnsigned,
                       own,
                       SharedTile(b, role, own, type, getScalar(buffer), false),
                       DenseMap<unsigned, Value>()};
      if (start)
        reader.tile.shift(getDepthDim(factor, own.getShape().size()), start,
                          step);
      return reader;
    };
    auto read = [&](Reader &reader, unsigned index, int64_t k) {
      index = reader.layout.getRegister(
          project(layout.getCoordinates(index), reader.factor, k));
      Value &value = reader.widened[index];
      if (value)
        return value;
      value = reader.tile.read(index);
      if (sum.isFloat())
        value = castFloat(value, reader.element, sum);
      else if (reader.element != sum && reader.isUnsigned)
        value = arith::ExtUIOp::create(b, sum, value);
      else if (reader.element != sum)
        value = arith::ExtSIOp::create(b, sum, value);
      return value;
    };
    Reader lhs = makeReader(Factor::Lhs, op.getLhs(), op.getUnsignedLhs());
    Reader rhs = makeReader(Factor::Rhs, op.getRhs(), op.getUnsignedRhs());
    for (int64_t k : llvm::seq(step)) {
      for (auto [index, total] : llvm::enumerate(sums)) {
        Value x = read(lhs, index, k), y = read(rhs, index, k);
        if (sum.isFloat())
          total = math::FmaOp::create(b, x, y, total);
        else
          total =
              arith::AddIOp::create(b, arith::MulIOp::create(b, x, y), total);
      }
    }
    return sums;
  };

  if (step == depth)
    return emitSteps(nullptr, get(op.getAcc()));
  auto loop = scf::ForOp::create(b, b.i32(0), b.i32(depth), b.i32(step),
                                 get(op.getAcc()));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  scf::YieldOp::create(b, emitSteps(loop.getInductionVar(),
                                    ValueRange(loop.getRegionIterArgs())));
  return loop.getResults();
}

Scalars Emitter::multiplyByWarps(MmaOp op) {
  LayoutAttr layout = getLayout(op);
  RankedTensorType lhs = getTileType(op.getLhs().getType());
  RankedTensorType rhs = getTileType(op.getRhs().getType());
  int64_t rows = getFragmentRows(lhs.getElementType());

  // A factor in a buffer is loaded piece by piece, as the products need it.
  auto makeReader = [&](Factor factor, Value value) {
    RankedTensorType tile = getTileType(value.getType());
    LayoutAttr own = getFactorLayout(MmaKind::Warp, layout, factor, tile);
    std::optional<SharedTile> shared;
    if (auto buffer = dyn_cast<BufferType>(value.getType()))
      shared.emplace(b, role, own, buffer, getScalar(value), true);
    return [=, this, registers = get(value)](const Coordinates &origin,
                                             int64_t k) mutable {
      return getFactorFragment(b, own, factor, tile.getElementType(),
                               project(origin, factor, k), [&](unsigned index) {
                                 return shared ? shared->read(index)
                                               : registers[index];
                               });
    };
  };
  auto readLhs = makeReader(Factor::Lhs, op.getLhs());
  auto readRhs = makeReader(Factor::Rhs, op.getRhs());

  Scalars sums = get(op.getAcc());
  SmallVector<Coordinates> origins =
      getFragmentOrigins(layout, rows, fragmentColumns);
  for (int64_t k = 0; k < lhs.getShape().back();
       k += mmaDepthBytes / tile::getElementBytes(lhs)) {
    for (const Coordinates &origin : origins) {
      SmallVector<unsigned> fragment =
          getAccumulatorFragment(layout, origin, rows, fragmentColumns);
      Scalars x = readLhs(origin, k), y = readRhs(origin, k), c;
      for (unsigned index : fragment)
        c.push_back(sums[index]);
      auto mma = simt::MmaSyncOp::create(
          b, ValueRange(c).getTypes(), x, y, c,
          getMmaType(lhs.getElementType(), op.getUnsignedLhs()),
          getMmaType(rhs.getElementType(), op.getUnsignedRhs()));
      for (auto [index, result] : llvm::zip(fragment, mma.getD()))
        sums[index] = result;
    }
  }
  return sums;
}

void Emitter::lower(MmaOp op) {
  if (op.getKind() != MmaKind::Warpgroup)
    emitRemark(op.getLoc(),
               op.getKind() == MmaKind::Warp
                   ? "mma: mma.sync"
                   : "mma: multiply-adds, because the tensor cores "
                     "lack this type or shape");
  Scalars sums = op.getKind() == MmaKind::Fma    ? multiplyByScalars(op)
                 : op.getKind() == MmaKind::Warp ? multiplyByWarps(op)
                                                 : multiplyByWarpgroups(op);
  lowered[op] = std::move(sums);
}
