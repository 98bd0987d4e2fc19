// Translates globals and allocations.
//
// An allocation must be global memory, as every pointer is. So a kernel that
// has any gets a pool of frames, each with room for all of them and a lock. A
// block takes a free frame when it starts, and gives it back when it ends.

#include "Translator.h"

using namespace mlir;

namespace smalti::tileir {

/// A pool has as many frames as fit, but one at least. They are enough for all
/// the blocks that a GPU holds at once.
static constexpr uint64_t poolBytes = 64 << 20, maxFrames = 8192;
/// The widest access.
static constexpr uint64_t leastAlignment = 16;

/// Its `size` bytes are `data`, or zeros if that is empty.
static LLVM::GlobalOp defineBytes(TileBuilder &b, StringRef name, uint64_t size,
                                  StringRef data, uint64_t alignment) {
  return LLVM::GlobalOp::create(
      b, LLVM::LLVMArrayType::get(b.getI8Type(), size), /*isConstant=*/false,
      LLVM::Linkage::Private, name,
      data.empty() ? Attribute(b.getAttr<LLVM::ZeroAttr>())
                   : b.getStringAttr(data),
      std::max(alignment, leastAlignment), /*addrSpace=*/1);
}

void defineGlobal(TileBuilder &b, const Global &global) {
  const Type &type = *global.type;
  std::vector<APInt> elements = decodeConstant(type, global.data);
  uint64_t bits = getStoredBits(type.element);
  uint64_t size = llvm::divideCeil(type.getSize() * bits, 8);
  std::string data;
  if (!llvm::all_of(elements, [](const APInt &each) { return each.isZero(); }))
    data.resize(size);
  for (int64_t index : llvm::seq(data.empty() ? 0 : type.getSize())) {
    uint64_t word = elements[index % elements.size()].getZExtValue();
    word <<= type.element == Element::TF32 ? 13 : index * bits % 8;
    for (uint64_t byte = 0; 8 * byte < bits; ++byte)
      data[index * bits / 8 + byte] |= char(word >> 8 * byte);
  }
  LLVM::GlobalOp op = defineBytes(b, global.name, size, data, global.alignment);
  op.setConstant(global.isConstant);
  op.setLinkage(global.isPrivate ? LLVM::Linkage::Internal
                                 : LLVM::Linkage::External);
}

Item Translator::allocate(const Op &op) {
  if (!frame) {
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(&function.front());
    frame = ub::PoisonOp::create(b, getPointerType(b));
  }
  uint64_t alignment = std::max(op.alignment, leastAlignment);
  uint64_t start = llvm::alignTo(frameBytes, alignment);
  frameAlignment = std::max(frameAlignment, alignment);
  frameBytes =
      start + llvm::divideCeil(
                  op.number * getStoredBits(type(op.results[0]).element), 8);
  return {.base = offsetPointer(b, frame, b.integer(b.getI64Type(), start),
                                Element::I8)};
}

void Translator::leaseAllocations() {
  uint64_t pitch =
      llvm::alignTo(std::max<uint64_t>(frameBytes, 1), frameAlignment);
  int64_t count =
      llvm::bit_floor(std::clamp<uint64_t>(poolBytes / pitch, 1, maxFrames));
  auto definePool = [&](StringRef suffix, uint64_t bytes) -> Value {
    b.setInsertionPoint(function);
    LLVM::GlobalOp global = defineBytes(b, (kernel.name + suffix).str(),
                                        count * bytes, "", frameAlignment);
    b.setInsertionPoint(frame.getDefiningOp());
    return LLVM::AddressOfOp::create(b, global);
  };
  Value locks = definePool("$locks", 4), frames = definePool("$frames", pitch);
  mlir::Type i32 = b.getI32Type();
  auto swap = [&](Value slot, int64_t state, simt::MemoryOrder order) {
    return tile::AtomicOp::create(
        b, i32, simt::AtomicKind::Xchg, b.integer(i32, state), locks, slot,
        b.integer(b.getI1Type(), 1), Value(), Origins::spareGroup, order,
        simt::MemoryScope::Device, nullptr);
  };

  Value first = b.integer(i32, 0);
  for (unsigned axis : {2, 1, 0}) {
    first = b.apply<arith::MulIOp>(first, tile::NumBlocksOp::create(b, axis));
    first = b.apply<arith::AddIOp>(first, tile::BlockIdOp::create(b, axis));
  }
  auto search = scf::WhileOp::create(b, i32, first);
  Value slot =
      b.createBlock(&search.getBefore(), {}, i32, b.getLoc())->getArgument(0);
  slot = b.apply<arith::AndIOp>(slot, count - 1);
  Value wasTaken = swap(slot, 1, simt::MemoryOrder::Acquire);
  scf::ConditionOp::create(b, b.compare(arith::CmpIPredicate::ne, wasTaken, 0),
                           slot);
  slot = b.createBlock(&search.getAfter(), {}, i32, b.getLoc())->getArgument(0);
  scf::YieldOp::create(b, b.apply<arith::AddIOp>(slot, 1));

  b.setInsertionPointAfter(search);
  slot = search.getResult(0);
  Value start = b.apply<arith::MulIOp>(resize(b, slot, 64), int64_t(pitch));
  frame.replaceAllUsesWith(offsetPointer(b, frames, start, Element::I8));
  b.setInsertionPointToEnd(&function.front());
  swap(slot, 0, simt::MemoryOrder::Release);
}

} // namespace smalti::tileir
