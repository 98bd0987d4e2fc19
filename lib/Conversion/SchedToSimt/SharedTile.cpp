// Moves a tile between registers and a buffer, with the widest instructions
// that the two layouts allow.
//
// An element's offset is the XOR of a part from its thread and a part from its
// register. Where the two have no bit in common that is a sum, so each distinct
// overlap costs one address register, and the rest are immediate offsets.

#include "SharedTile.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

SharedTile::SharedTile(ScalarBuilder &b, const Role &role, LayoutAttr layout,
                       BufferType buffer, Value address, bool matrices,
                       unsigned roundBits)
    : b(b), numBlocks(role.numBlocks), layout(layout), bits(layout.getShape()),
      map(buffer.getLayout()), type(getStorageType(buffer.getElementType())),
      elementBytes(tile::getElementBytes(type)),
      offsetBits(bits.getTotal() - roundBits), lanes(layout.getLanes()),
      base(address) {
  SmallVector<uint32_t> run;
  for (uint32_t basis : buffer.getLayout().getOffsets()) {
    run.push_back(basis);
    if (elementBytes << run.size() > vectorBytes || run.size() > offsetBits ||
        !llvm::is_contained(layout.getRegisters(), basis) || !isPlainRun(run))
      break;
    addToGroup(basis);
  }
  if (matrices && elementBytes << group.size() < vectorBytes &&
      !type.isInteger(1))
    matchMatrices();

  SmallVector<uint32_t> bases;
  for (uint32_t basis :
       llvm::concat<const uint32_t>(lanes, layout.getWarps())) {
    uint32_t offset = map.getOffsetBits(basis) % (1u << offsetBits);
    variableBits |= offset;
    bases.push_back(offset * elementBytes);
  }
  variable = b.applyLinear(role.thread, bases);
  if (int dim = layout.getWarpRepeat(); dim >= 0)
    base = b.add(base, b.mul(role.getWarpRepeat(b),
                             map.getRepeatStride(dim) * elementBytes));
}

/// Whether `bases` are the lowest bits of the offset, in order, and no other
/// coordinate moves within them.
bool SharedTile::isPlainRun(ArrayRef<uint32_t> bases) const {
  uint32_t within = (1u << bases.size()) - 1;
  for (auto [index, basis] : llvm::enumerate(bases))
    if (map.getOffsetBits(basis) != 1u << index ||
        map.getBitStride(index) != 1 << index)
      return false;
  return llvm::none_of(llvm::seq(bits.getTotal()), [&](unsigned bit) {
    return !llvm::is_contained(bases, 1u << bit) &&
           map.getOffsetBits(1u << bit) & within;
  });
}

void SharedTile::addToGroup(uint32_t basis) {
  ArrayRef<uint32_t> registers = layout.getRegisters();
  group.push_back(1u << (llvm::find(registers, basis) - registers.begin()));
}

// A matrix is eight rows of 16 bytes, whose addresses eight lanes supply. Each
// lane holds one word of it: lanes 0 to 3 the first row, or, transposed, the
// first column.
void SharedTile::matchMatrices() {
  ArrayRef<uint32_t> registers = layout.getRegisters();
  if (elementBytes > 4 || llvm::is_contained(lanes, 0))
    return;
  SmallVector<uint32_t> word, rows;
  unsigned wordBits = llvm::Log2_32(4 / elementBytes);
  for (uint32_t bit : ArrayRef(group).take_front(wordBits))
    word.push_back(registers[llvm::countr_zero(bit)]);
  SmallVector<uint32_t> row(word);
  row.append({lanes[0], lanes[1]});
  if (word.size() == wordBits && isPlainRun(row)) {
    form = Matrices;
    rows = {lanes[2], lanes[3], lanes[4]};
  } else if (elementBytes == 2 &&
             llvm::is_contained(registers, lanes[0] >> 1) &&
             map.getOffsetBits(lanes[0] >> 1) >> offsetBits == 0 &&
             isPlainRun(ArrayRef(lanes).drop_front(2))) {
    form = TransposedMatrices;
    word = {lanes[0] >> 1};
    rows = {word[0], lanes[0], lanes[1]};
  } else {
    return;
  }
  for (uint32_t basis : registers) {
    if (rows.size() < laneBits && !llvm::is_contained(ArrayRef(word), basis) &&
        map.getOffsetBits(basis) >> offsetBits == 0)
      rows.push_back(basis);
  }
  group.clear();
  for (uint32_t basis : llvm::concat<uint32_t>(word, llvm::drop_begin(rows, 3)))
    addToGroup(basis);
  lanes = rows;
  lanes.resize(laneBits, 0);
}

void SharedTile::shift(unsigned dim, Value distance, int64_t step) {
  SmallVector<uint32_t> bases;
  for (auto [index, basis] : llvm::enumerate(bits.getBits(dim))) {
    uint32_t offset = 1 << index < step ? 0 : map.getOffsetBits(basis);
    variableBits |= offset;
    bases.push_back(offset * elementBytes);
  }
  variable = arith::XOrIOp::create(b, variable, b.applyLinear(distance, bases));
  if (bits.getRepeats(dim) > 1)
    base = b.add(base, b.mul(b.shiftRight(distance, bits.getCount(dim)),
                             map.getRepeatStride(dim) * elementBytes));
}

unsigned SharedTile::getRound(unsigned index) const {
  return map.getOffsetBits(applyBases(layout.getRegisters(), index)) >>
         offsetBits;
}

Value SharedTile::getAddress(unsigned index) {
  Coordinates coordinates = layout.getCoordinates(index);
  uint32_t offset = map.getOffsetBits(bits.pack(coordinates));
  uint32_t overlap = offset & variableBits;
  Value &start = starts[overlap];
  if (!start) {
    // Above each repeat, the bits stand for that many times more.
    Value bytes = b.flip(variable, overlap * elementBytes);
    start = bytes;
    int64_t scale = 1;
    for (unsigned bit : llvm::seq(llvm::bit_width(variableBits))) {
      int64_t next = map.getBitStride(bit) >> bit;
      if (next != scale)
        start = b.add(start, b.mul(b.mask(bytes, -int(elementBytes << bit)),
                                   next - scale));
      scale = next;
    }
    start = b.add(start, base);
  }
  uint32_t elsewhere = overlap | offset >> offsetBits << offsetBits;
  return b.add(start, (map.getOffset(coordinates) - map.spread(elsewhere)) *
                          elementBytes);
}

SmallVector<unsigned> SharedTile::getGroup(unsigned index) const {
  index &= ~applyBases(group, ~0u);
  return llvm::map_to_vector(
      llvm::seq(1u << group.size()),
      [&](unsigned member) { return index | applyBases(group, member); });
}

Value SharedTile::read(unsigned index) {
  if (Value known = loaded.lookup(index))
    return known;
  SmallVector<unsigned> members = getGroup(index);
  Value address = getAddress(members.front());
  Type stored = type.isInteger(1) ? b.getI8Type() : type;
  Scalars values;
  if (form == Vector) {
    values = b.split(simt::LoadSharedOp::create(
                         b, b.getJoinedType(stored, members.size()), address),
                     stored);
  } else {
    SmallVector<Type> words(members.size() * elementBytes / 4, b.getI32Type());
    values = b.unpackWords(simt::LoadMatrixOp::create(
                               b, words, address, form == TransposedMatrices)
                               .getValues(),
                           type);
  }
  for (auto [member, value] : llvm::zip(members, values))
    loaded[member] =
        stored == type ? value : arith::TruncIOp::create(b, type, value);
  return loaded[index];
}

void SharedTile::write(ValueRange values, Value predicate, unsigned round) {
  for (unsigned index : llvm::seq(values.size())) {
    if (index & applyBases(group, ~0u) || getRound(index) != round)
      continue;
    Scalars members;
    for (unsigned member : getGroup(index))
      members.push_back(
          type.isInteger(1)
              ? arith::ExtUIOp::create(b, b.getI8Type(), values[member])
              : values[member]);
    if (form == Vector) {
      Value joined = b.join(members), address = getAddress(index);
      for (unsigned rank : llvm::seq(numBlocks))
        simt::StoreSharedOp::create(b, joined, address,
                                    numBlocks > 1 ? b.i32(rank) : Value(),
                                    predicate);
      continue;
    }
    assert(!predicate && "stmatrix is the work of a whole warp");
    Scalars words = b.packWords(members);
    for (Value &word : words)
      word = b.bitcast(word, b.getI32Type());
    simt::StoreMatrixOp::create(b, getAddress(index), words,
                                form == TransposedMatrices);
  }
}
