// A Tile IR file once it has been read, and the steps from it to MLIR:
// readProgram, then for each kernel checkKernel, Origins and the Translator.

#ifndef SMALTI_LIB_TARGET_TILEIR_PROGRAM_H
#define SMALTI_LIB_TARGET_TILEIR_PROGRAM_H

#include "smalti/Dialect/Tile/TileDialect.h"

#include <vector>

namespace smalti::tileir {

using llvm::ArrayRef;
using llvm::SmallVector;
using llvm::StringRef;

/// How deep regions may nest, in the file and once exits have become branches.
inline constexpr unsigned maxNesting = 100;
/// Of a global or an allocation, in bytes.
inline constexpr uint64_t maxAlignment = 4096;
/// The bytes of one `alloca`.
inline constexpr uint64_t maxAllocation = 1 << 24;

enum class Element : uint8_t {
  I1,
  I4,
  I8,
  I16,
  I32,
  I64,
  F16,
  BF16,
  F32,
  F64,
  TF32,
  E4M3,
  E5M2,
  E8M0,
  E5M3,
  E2M1
};

struct ElementInfo {
  llvm::StringLiteral name;
  unsigned tag, bits, since;
};

/// In the order of Element.
inline constexpr ElementInfo elementTable[] = {
    {"i1", 0, 1, 1},       {"i4", 22, 4, 3},        {"i8", 1, 8, 1},
    {"i16", 2, 16, 1},     {"i32", 3, 32, 1},       {"i64", 4, 64, 1},
    {"f16", 5, 16, 1},     {"bf16", 6, 16, 1},      {"f32", 7, 32, 1},
    {"f64", 9, 64, 1},     {"tf32", 8, 19, 1},      {"f8E4M3FN", 10, 8, 1},
    {"f8E5M2", 11, 8, 1},  {"f8E8M0FNU", 18, 8, 2}, {"f8E5M3FNU", 130, 8, 4},
    {"f4E2M1FN", 19, 4, 3}};

inline const ElementInfo &getInfo(Element element) {
  return elementTable[llvm::to_underlying(element)];
}

/// The bits that an element takes in memory.
inline unsigned getStoredBits(Element element) {
  return element == Element::I1 ? 8 : llvm::bit_ceil(getInfo(element).bits);
}

enum class Padding : uint8_t { Zero, NegativeZero, NaN, Infinity, Lowest };

using Shape = SmallVector<int64_t, 4>;

/// An extent or a stride of a tensor view that an operand gives.
inline constexpr int64_t dynamic = INT64_MIN;

struct Type {
  /// Partition, strided and gather-scatter views are all of the kind View.
  enum Kind : uint8_t { Scalar, Tile, Token, TensorView, View, Function };

  bool operator==(const Type &) const = default;

  bool isNumbers() const { return kind == Tile && !isPointer; }
  bool isPointers() const { return kind == Tile && isPointer; }
  bool isIntegers() const { return isNumbers() && element <= Element::I64; }
  bool isFloats() const { return isNumbers() && element > Element::I64; }
  bool isIndex() const { return isIntegers() && shape.empty(); }
  unsigned getBits() const { return getInfo(element).bits; }
  int64_t getSize() const { return mlir::ShapedType::getNumElements(shape); }

  Kind kind = Tile;
  /// For pointers, what they point to.
  Element element = Element::I1;
  bool isPointer = false;
  /// That of a tile, or of a view's tiles.
  Shape shape;
  /// Those of a tensor view, or of the one that a view looks into.
  Shape extents, strides;
  /// For each dimension of a view's tiles: which of the tensor's it is, and how
  /// many elements an index counts for.
  Shape axes, steps;
  /// The dimension of a view that a tile of indices picks from.
  std::optional<unsigned> sparse;
  Padding padding = Padding::Zero;
  std::vector<const Type *> parameters, results;
};

enum class Opcode : uint8_t {
#define OP(enumerator, opcode, ...) enumerator = opcode,
#include "Ops.def"
};

StringRef getName(Opcode opcode);

enum class Rounding : uint8_t {
  Nearest,
  Zero,
  Down,
  Up,
  Approx,
  Full,
  IntegerToZero,
  Away
};

/// The hints for one architecture, by Tile IR's names.
using Hints = llvm::SmallVector<std::pair<StringRef, uint64_t>, 0>;

/// Numbers the values of one kernel.
using ValueId = unsigned;
using ValueIds = SmallVector<ValueId, 3>;

struct Op;

struct Block {
  ValueIds arguments;
  std::vector<Op> ops;
};

struct Op {
  bool hasFlag(unsigned bit) const { return flags >> bit & 1; }
  bool endsBlock() const { return opcode == Opcode::Yield || isExit(); }
  bool isExit() const {
    return opcode == Opcode::Break || opcode == Opcode::Continue ||
           opcode == Opcode::Return;
  }

  Opcode opcode;
  /// Where it starts in the file.
  size_t offset;
  mlir::Location location;
  ValueIds results;
  /// The operands that it always has, then those that vary in number.
  ValueIds operands, rest, strides;
  std::optional<ValueId> mask, other, token;
  std::vector<Block> regions;
  /// It is an `if` that may leave the block that it is in.
  bool mayExit = false;

  uint64_t flags = 0;
  Rounding rounding = Rounding::Nearest;
  simt::MemoryOrder order = simt::MemoryOrder::Weak;
  simt::MemoryScope scope = simt::MemoryScope::Device;
  simt::AtomicKind mode = simt::AtomicKind::Cas;
  /// From 0 to 5: ==, !=, <, <=, > and >=.
  uint8_t relation = 0;
  bool isOrdered = false, isSigned = false, isSecondSigned = false;
  bool isReversed = false, isInBounds = false;
  /// A dimension, or a count of elements.
  uint64_t number = 0, alignment = 0;
  /// What an assumption promises of every element.
  uint64_t divisor = 1;
  int64_t least = INT64_MIN;
  /// A string, or a constant's bytes.
  StringRef text;
  Shape permutation;
  Hints hints;
};

/// The pointers or the view that an access goes through, and what it writes.
struct Access {
  ValueId place;
  std::optional<ValueId> written;
};

std::optional<Access> getAccess(const Op &op);

struct Kernel {
  StringRef name;
  mlir::Location location;
  Hints hints;
  Block body;
  /// By ValueId.
  std::vector<const Type *> types;
};

struct Global {
  StringRef name;
  const Type *type;
  StringRef data;
  uint64_t alignment;
  bool isPrivate, isConstant;
};

/// It points into the file's bytes.
struct Program {
  StringRef sourceName;
  std::vector<std::optional<Type>> types;
  llvm::MapVector<StringRef, Global> globals;
  std::vector<Kernel> kernels;
};

/// Fills `program`, with the hints for `arch`.
mlir::LogicalResult readProgram(StringRef content, StringRef arch,
                                mlir::MLIRContext *context, Program &program);

/// Whether `data` holds the elements of the tile `type`, or one for all.
bool isConstantOf(const Type &type, StringRef data);

/// The bits of each element of a constant, or of the one that stands for all.
std::vector<llvm::APInt> decodeConstant(const Type &type, StringRef data);

/// The dimension of a view of 4-bit elements along which two share a byte.
std::optional<unsigned> findPairedDim(const Type &view);

/// Checks all that the translation relies on, so that it cannot fail.
mlir::LogicalResult checkKernel(const Program &program, const Kernel &kernel);

/// Where a kernel's pointers come from, and which accesses tokens order.
class Origins {
public:
  /// No access of the kernel is in this alias group.
  static constexpr unsigned spareGroup = 64;

  explicit Origins(const Kernel &kernel);

  /// The alias group of an access through the pointers or the view `place`.
  unsigned getGroup(ValueId place) const;
  /// Whether the pointers `value` may not be offsets from one base.
  bool isScattered(ValueId value) const { return scattered[value]; }

private:
  /// By ValueId: a bit for each origin, and a flag.
  std::vector<uint64_t> origins, scattered;
  /// The origins of each group.
  SmallVector<uint64_t> groups;
};

} // namespace smalti::tileir

#endif // SMALTI_LIB_TARGET_TILEIR_PROGRAM_H
