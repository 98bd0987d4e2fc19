// Lowers the ops in which each thread needs only its own elements.

#include "Emitter.h"
#include "mlir/Transforms/RegionUtils.h"

#include <map>

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

static unsigned getNumRegisters(Value value) {
  return isa<RankedTensorType>(value.getType())
             ? getLayout(value).getNumRegisters()
             : 1;
}

/// Whether threads hold `type` as another, and so cannot compute in it.
static bool isEncoded(Type type) { return getStorageType(type) != type; }

LogicalResult Emitter::emitConstant(arith::ConstantOp op) {
  Attribute value = op.getValue();
  if (auto splat = dyn_cast<SplatElementsAttr>(value))
    value = splat.getSplatValue<Attribute>();
  if (!isa<IntegerAttr, FloatAttr>(value))
    return op.emitOpError("must be a scalar, or a tile of equal elements");
  Type element = getElementTypeOrSelf(op.getType());
  Type storage = getStorageType(element);
  if (element.isTF32())
    value = b.getFloatAttr(storage, cast<FloatAttr>(value).getValueAsDouble());
  else if (isEncoded(element))
    value = b.getIntegerAttr(
        storage, cast<FloatAttr>(value).getValue().bitcastToAPInt());
  lowered[op] =
      Scalars(getNumRegisters(op), b.constant(cast<TypedAttr>(value)));
  return success();
}

void Emitter::lower(tile::SplatOp op) {
  lowered[op] = Scalars(getNumRegisters(op), getScalar(op.getSource()));
}

void Emitter::lower(tile::MapOp op) {
  Block &code = op.getRegion().front();
  IRMapping mapping;
  visitUsedValuesDefinedAbove(op->getRegions(), [&](OpOperand *use) {
    mapping.map(use->get(), getScalar(use->get()));
  });
  SmallVector<Scalars> items = getItems(op.getSources());
  for (Scalars &item : items) {
    IRMapping own = mapping;
    own.map(code.getArguments(), item);
    for (Operation &inner : code.without_terminator())
      b.clone(inner, own);
    item = llvm::map_to_vector<4>(code.back().getOperands(), [&](Value value) {
      return own.lookup(value);
    });
  }
  setItems(op.getResults(), items);
}

void Emitter::lower(tile::IotaOp op) {
  LayoutAttr layout = getLayout(op);
  Value first = b.i32(0);
  for (auto [dim, extent] : llvm::enumerate(layout.getShape()))
    first = b.add(b.mul(first, extent), role.getCoordinate(b, layout, dim));
  Scalars values;
  for (unsigned index : llvm::seq(layout.getNumRegisters())) {
    int64_t offset = 0;
    for (auto [extent, coordinate] :
         llvm::zip(layout.getShape(), layout.getCoordinates(index)))
      offset = offset * extent + coordinate;
    values.push_back(b.add(first, offset));
  }
  lowered[op] = values;
}

LogicalResult Emitter::emitShapeChange(Operation *op) {
  LayoutAttr from = getLayout(op->getOperand(0)),
             to = getLayout(op->getResult(0));
  auto permute = dyn_cast<tile::PermuteOp>(op);
  bool isBroadcast = isa<tile::BroadcastOp>(op);
  LayoutAttr expected = permute       ? permuteLayout(from, permute.getOrder())
                        : isBroadcast ? sliceLayout(to, from.getShape())
                                      : reshapeLayout(from, to.getShape());
  LayoutAttr actual = isBroadcast ? from : to;
  if (!expected || expected.getLanes() != actual.getLanes() ||
      expected.getWarps() != actual.getWarps() ||
      expected.getWarpRepeat() != actual.getWarpRepeat())
    return op->emitOpError("has layouts under which elements change threads");

  Scalars sources = get(op->getOperand(0)), values;
  for (unsigned index : llvm::seq(to.getNumRegisters())) {
    Coordinates target = to.getCoordinates(index), source(from.getShape());
    if (permute) {
      for (auto [dim, coordinate] : llvm::zip(permute.getOrder(), target))
        source[dim] = coordinate;
    } else if (isBroadcast) {
      for (auto [extent, coordinate] : llvm::zip(source, target))
        extent = coordinate % extent;
    } else {
      int64_t flat = 0;
      for (auto [extent, coordinate] : llvm::zip(to.getShape(), target))
        flat = flat * extent + coordinate;
      for (int64_t &extent : llvm::reverse(source))
        extent = std::exchange(flat, flat / extent) % extent;
    }
    values.push_back(sources[from.getRegister(source)]);
  }
  lowered[op->getResult(0)] = values;
  return success();
}

Value Emitter::castFloat(Value value, Type from, Type to) {
  if (from == to)
    return value;
  if (from.isFloat(8))
    value =
        simt::DecodeFloatOp::create(b, b.getF16Type(), getMmaType(from), value);
  Type wanted = isEncoded(to) ? b.getF32Type() : to;
  unsigned width = value.getType().getIntOrFloatBitWidth();
  if (value.getType() != wanted && width == wanted.getIntOrFloatBitWidth())
    return castFloat(arith::ExtFOp::create(b, b.getF32Type(), value),
                     b.getF32Type(), to);
  if (width < wanted.getIntOrFloatBitWidth())
    value = arith::ExtFOp::create(b, wanted, value);
  else if (width > wanted.getIntOrFloatBitWidth())
    value = arith::TruncFOp::create(b, wanted, value);
  if (!isEncoded(to))
    return value;
  return simt::EncodeFloatOp::create(b, getStorageType(to), getMmaType(to),
                                     value);
}

unsigned Emitter::getSteadyRegisters(Value value) const {
  LayoutAttr layout = getLayout(value);
  if (!layout || !value.getDefiningOp<arith::CmpIOp>())
    return 0;
  TileBits bits(layout.getShape());
  unsigned steady = 0;
  for (unsigned dim : llvm::seq(bits.getRank()))
    for (unsigned bit :
         llvm::seq(llvm::Log2_64(indices.get(value, dim).constancy)))
      steady |= layout.getRegister(bits.unpack(bits.getBit(dim, bit)));
  return steady;
}

void Emitter::emitElementwise(Operation *op) {
  auto getElements = [](TypeRange types) {
    return llvm::map_to_vector(
        types, [](Type type) { return getElementTypeOrSelf(type); });
  };
  SmallVector<Type> inputs = getElements(op->getOperandTypes());
  SmallVector<Type> outputs = getElements(op->getResultTypes());
  bool movesBits = isa<arith::SelectOp, ub::PoisonOp>(op);
  bool isEncodedCast = isa<arith::ExtFOp, arith::TruncFOp>(op) &&
                       (isEncoded(inputs[0]) || isEncoded(outputs[0]));
  Type f32 = b.getF32Type();

  auto emitOne = [&](Scalars operands) -> Scalars {
    if (isEncodedCast)
      return {castFloat(operands[0], inputs[0], outputs[0])};
    if (isa<arith::BitcastOp>(op))
      return {b.bitcast(operands[0], getStorageType(outputs[0]))};
    if (isa<arith::AddIOp>(op) && outputs[0].isIntOrFloat())
      return {b.add(operands[0], operands[1])};
    // Other work on an encoded type is done in f32.
    for (auto [operand, type] : llvm::zip(operands, inputs))
      if (isEncoded(type) && !movesBits)
        operand = castFloat(operand, type, f32);
    Operation *copy = b.insert(op->cloneWithoutRegions());
    copy->setOperands(operands);
    Scalars results;
    for (auto [result, type] : llvm::zip(copy->getResults(), outputs)) {
      bool isWidened = isEncoded(type) && !movesBits;
      result.setType(isWidened ? f32 : getStorageType(type));
      results.push_back(isWidened ? castFloat(result, f32, type) : result);
    }
    return results;
  };

  SmallVector<Scalars> operands, results(outputs.size());
  for (Value operand : op->getOperands())
    operands.push_back(get(operand));
  // After a broadcast, many registers have the same operands.
  std::map<SmallVector<void *, 3>, Scalars> known;
  unsigned steady = getSteadyRegisters(op->getResult(0));
  for (unsigned place : llvm::seq(getNumRegisters(op->getResult(0)))) {
    unsigned index = place & ~steady;
    Scalars scalars;
    SmallVector<void *, 3> key;
    for (Scalars &operand : operands) {
      scalars.push_back(operand[operand.size() == 1 ? 0 : index]);
      key.push_back(scalars.back().getAsOpaquePointer());
    }
    auto [entry, isNew] = known.try_emplace(key);
    if (isNew)
      entry->second = emitOne(scalars);
    for (auto [result, value] : llvm::zip(results, entry->second))
      result.push_back(value);
  }
  for (auto [result, values] : llvm::zip(op->getResults(), results))
    lowered[result] = std::move(values);
}
