// The version of the tile dialect in MLIR bytecode.
//
// It covers all that a tile kernel can hold, the simt ops among it too. A
// change to any of that which older files would not survive takes a new
// version, a step in `upgradeFromVersion`, and a golden file in
// test/Dialect/Tile/Bytecode.

#include "mlir/Bytecode/BytecodeImplementation.h"
#include "smalti/Dialect/Tile/TileDialect.h"

using namespace mlir;
using namespace smalti::tile;

static constexpr uint64_t currentVersion = 1;

namespace {
struct Version : DialectVersion {
  explicit Version(uint64_t number) : number(number) {}

  uint64_t number;
};

struct Bytecode : BytecodeDialectInterface {
  explicit Bytecode(Dialect *dialect) : BytecodeDialectInterface(dialect) {}

  void writeVersion(DialectBytecodeWriter &writer) const override {
    writer.writeVarInt(currentVersion);
  }

  std::unique_ptr<DialectVersion>
  readVersion(DialectBytecodeReader &reader) const override {
    uint64_t number = 0;
    if (failed(reader.readVarInt(number)))
      return nullptr;
    if (number <= currentVersion)
      return std::make_unique<Version>(number);
    reader.emitError("the file has version ")
        << number << " of the tile dialect, and this Smalti reads up to "
        << currentVersion << "; use a newer one";
    return nullptr;
  }
};
} // namespace

void TileDialect::addBytecodeInterface() { addInterfaces<Bytecode>(); }
