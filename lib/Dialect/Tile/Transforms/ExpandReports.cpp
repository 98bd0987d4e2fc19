// Writes printing and assertions on tiles as the same on scalars.
//
// One call of printf is never mixed with another block's, so as much as fits
// goes into one. A larger tile is printed by loops.

#include "Expand.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::tile;

/// The most values that the GPU's printf takes.
static constexpr int64_t maxValues = 32;

namespace {
class Printer {
public:
  explicit Printer(TileBuilder &b) : b(b) {}

  void add(StringRef text) { format += text; }
  void add(StringRef conversion, Value value);
  /// Emits what has been added.
  void flush();

private:
  /// Adds the part of `tile` that has `shape` and starts at `first`.
  void addPart(StringRef conversion, Value tile, ArrayRef<int64_t> shape,
               Value first);

  TileBuilder &b;
  std::string format;
  Values values;
};
} // namespace

void Printer::flush() {
  if (!format.empty())
    PrintOp::create(b, format, values);
  format.clear();
  values.clear();
}

void Printer::add(StringRef conversion, Value value) {
  if (isTile(value))
    return addPart(conversion, value, getShape(value),
                   b.integer(b.getI32Type(), 0));
  if (values.size() == maxValues)
    flush();
  format += conversion;
  values.push_back(value);
}

void Printer::addPart(StringRef conversion, Value tile, ArrayRef<int64_t> shape,
                      Value first) {
  if (shape.empty())
    return add(conversion,
               TakeOp::create(b, getElementTypeOrSelf(tile), tile, first));
  int64_t pitch = ShapedType::getNumElements(shape.drop_front());
  int64_t size = shape.front() * pitch;
  // Adds `count` items of the list, which start at `start`.
  auto addItems = [&](Value start, int64_t count) {
    for (int64_t item : llvm::seq(count)) {
      add(item ? ", " : "");
      addPart(conversion, tile, shape.drop_front(),
              b.apply<arith::AddIOp>(start, item * pitch));
    }
  };
  add("[");
  if (size <= maxValues) {
    addItems(first, shape.front());
    return add("]");
  }
  flush();
  int64_t together =
      std::gcd(shape.front(), std::max<int64_t>(maxValues / pitch, 1));
  auto loop = scf::ForOp::create(b, first, b.apply<arith::AddIOp>(first, size),
                                 b.integer(b.getI32Type(), together * pitch));
  b.setInsertionPointToStart(loop.getBody());
  auto isLater = scf::IfOp::create(
      b, b.compare(arith::CmpIPredicate::ne, loop.getInductionVar(), first));
  b.setInsertionPointToStart(isLater.thenBlock());
  add(", ");
  flush();
  b.setInsertionPointAfter(isLater);
  addItems(loop.getInductionVar(), together);
  flush();
  b.setInsertionPointAfter(loop);
  add("]");
}

Values tile::expand(TileBuilder &b, PrintOp op) {
  SmallVector<StringRef> pieces = op.splitFormat();
  Printer printer(b);
  for (auto [index, value] : llvm::enumerate(op.getValues())) {
    printer.add(pieces[2 * index]);
    printer.add(pieces[2 * index + 1], value);
  }
  printer.add(pieces.back());
  printer.flush();
  return {};
}

/// The format that prints `text`.
static std::string escape(StringRef text) {
  return llvm::join(llvm::split(text, '%'), "%%");
}

Values tile::expand(TileBuilder &b, AssertOp op) {
  Value condition = op.getCondition();
  if (isTile(condition)) {
    for (unsigned axis = getShape(condition).size(); axis--;)
      condition = b.reduce<arith::AndIOp>(condition, axis);
    condition = ItemOp::create(b, condition);
  }
  // The GPU's own report names the resident block, not the logical one.
  auto failed = scf::IfOp::create(b, b.apply<arith::XOrIOp>(condition, 1));
  b.setInsertionPoint(failed.thenYield());
  std::string text = "assertion failed";
  if (auto place = op.getLoc()->findInstanceOf<FileLineColLoc>())
    text = llvm::formatv("{0}:{1}: {2}", place.getFilename().strref(),
                         place.getLine(), text);
  Values block;
  for (unsigned axis : llvm::seq(3))
    block.push_back(BlockIdOp::create(b, axis));
  PrintOp::create(b,
                  escape(text) + " in block (%d, %d, %d)" +
                      (op.getMessage().empty() ? "" : ": ") +
                      escape(op.getMessage()) + "\n",
                  block);
  b.setInsertionPointAfter(failed);
  AssertOp::create(b, condition, op.getMessage());
  return {};
}
