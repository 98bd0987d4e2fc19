// Reads a Tile IR file's globals and kernels, as the rows of Ops.def direct.

#include "Tables.h"

using namespace smalti;
using namespace smalti::tileir;
using llvm::Twine;

/// In all of a file.
static constexpr size_t maxOps = 1 << 18;

namespace {
enum FieldKind : uint8_t {
  End,
  // A type; a count that must be Field::count, then types; any count and types.
  Result,
  Results,
  AnyResults,
  // A value, for the member of Op that has this name.
  Operand,
  Mask,
  Other,
  Token,
  // A count, then values, of which Field::count are `operands` and the others
  // `rest`; or all `strides`.
  Operands,
  Strides,
  // A count that must be Field::count, then regions.
  Regions,
  // A varint.
  Flags,
  Number,
  Alignment,
  // A member of an enumeration, or a bool.
  Round,
  Overflow,
  Sign,
  SecondSign,
  Relation,
  Ordered,
  Order,
  Scope,
  Mode,
  Reverse,
  // The number of a string, or of a constant.
  Text,
  Data,
  // A count, then i32s, bools or tagged attributes.
  Permutation,
  InBounds,
  Identities,
  // A tagged attribute; a dictionary of dictionaries.
  Assumption,
  Hint
};

struct Field {
  constexpr Field(FieldKind kind = End, uint8_t count = 0)
      : kind(kind), count(count) {}

  FieldKind kind;
  uint8_t count;
  uint8_t since = 1;
  std::optional<uint8_t> flag;
};

constexpr Field results(uint8_t count) { return {Results, count}; }
constexpr Field operands(uint8_t count) { return {Operands, count}; }
constexpr Field regions(uint8_t count) { return {Regions, count}; }

constexpr Field since(uint8_t version, Field field) {
  field.since = version;
  return field;
}

constexpr Field when(uint8_t flag, Field field) {
  field.flag = flag;
  return field;
}

struct Row {
  StringRef name;
  uint8_t since = 0;
  std::array<Field, 10> fields;
};

/// By opcode. A row with no name is no op.
constexpr auto opTable = [] {
  std::array<Row, 128> rows;
#define OP(enumerator, opcode, name, version, ...)                             \
  rows[opcode] = {name, version, {{__VA_ARGS__}}};
#include "Ops.def"
  return rows;
}();

enum AttributeTag : uint8_t {
  IntegerTag = 1,
  FloatTag,
  BoolTag,
  DivisibleTag = 8,
  SameElementsTag,
  DictionaryTag,
  HintsTag,
  BoundedTag
};

class Reader {
public:
  Reader(File &file, StringRef arch, Program &program)
      : file(file), arch(arch), program(program), tables(file, program) {}

  void readGlobals();
  void readFunctions();

private:
  void readFunction(Cursor &in);
  void readRegion(Cursor &in, Op &op, unsigned depth);
  Op readOp(Cursor &in, unsigned depth);
  void readField(Cursor &in, Field field, Op &op, unsigned depth);
  void readAssumption(Cursor &in, Op &op);
  uint64_t readNumber(Cursor &in);
  Hints readHints(Cursor &in);

  ValueId declare(const Type *type);
  ValueId readValue(Cursor &in);

  File &file;
  StringRef arch;
  Program &program;
  Tables tables;
  size_t opCount = 0;
  /// Of the function that is being read: the types of all its values, the
  /// values in scope by their numbers in the file, and the locations to come.
  std::vector<const Type *> types;
  std::vector<ValueId> scope;
  StringRef locations;
};
} // namespace

StringRef tileir::getName(Opcode opcode) {
  return opTable[llvm::to_underlying(opcode)].name;
}

std::optional<Access> tileir::getAccess(const Op &op) {
  switch (op.opcode) {
  case Opcode::LoadPtr:
  case Opcode::LoadView:
    return Access{op.operands[0]};
  case Opcode::StoreView:
    return Access{op.operands[1], op.operands[0]};
  case Opcode::StorePtr:
  case Opcode::AtomicCas:
  case Opcode::AtomicRmw:
  case Opcode::AtomicRedView:
    return Access{op.operands[0], op.operands.back()};
  default:
    return std::nullopt;
  }
}

ValueId Reader::declare(const Type *type) {
  types.push_back(type);
  return types.size() - 1;
}

ValueId Reader::readValue(Cursor &in) {
  uint64_t number = in.choice(scope.size(), "value");
  return in ? scope[number] : 0;
}

/// Reads a tagged integer, float or bool.
uint64_t Reader::readNumber(Cursor &in) {
  uint64_t tag = in.varint();
  if (tag == BoolTag)
    return in.fixed(1);
  in.require(tag == IntegerTag || tag == FloatTag, "expected a number");
  bool isByte = tables.readType(in)->getBits() <= 8 && tag == FloatTag;
  return isByte ? in.fixed(1) : in.varint();
}

Hints Reader::readHints(Cursor &in) {
  Hints general, specific;
  for (size_t targets = in.count(); targets--;) {
    StringRef target = tables.readString(in);
    in.require(in.varint() == DictionaryTag, "expected a dictionary of hints");
    for (size_t left = in.count(); left--;) {
      std::pair hint{tables.readString(in), readNumber(in)};
      if (target == arch || target == "default")
        (target == arch ? specific : general).push_back(hint);
    }
  }
  // The first of a name counts.
  specific.append(general);
  return specific;
}

void Reader::readAssumption(Cursor &in, Op &op) {
  uint64_t tag = in.varint();
  if (tag == SameElementsTag) {
    in.shape(8);
    return;
  }
  in.require(tag == DivisibleTag || tag == BoundedTag,
             "there is no assumption " + Twine(tag));
  if (tag == DivisibleTag) {
    op.divisor = in.varint();
    in.require(op.divisor != 0, "a divisor is zero");
  }
  // Either the bounds, or the length and the dimension of runs.
  uint64_t given = in.choice(4, "set of flags");
  int64_t first = given & 1 ? in.signedVarint() : INT64_MIN;
  if (given & 2)
    in.signedVarint();
  if (tag == BoundedTag)
    op.least = first;
  else if (given && first != 1)
    op.divisor = 1;
}

void Reader::readField(Cursor &in, Field field, Op &op, unsigned depth) {
  using enum simt::AtomicKind;
  using enum simt::MemoryScope;
  static constexpr simt::AtomicKind modes[] = {And,  Or,   Xor,  Add,  FAdd,
                                               SMax, SMin, UMax, UMin, Xchg};
  static constexpr simt::MemoryScope scopes[] = {Block, Device, System};
  size_t count = 1;
  switch (field.kind) {
  case End:
    return;
  case Results:
  case AnyResults:
    count = in.count();
    in.require(field.kind == AnyResults || count == field.count,
               "the op has a wrong number of results");
    [[fallthrough]];
  case Result:
    while (count--)
      op.results.push_back(declare(tables.readType(in)));
    return;
  case Operand:
    return op.operands.push_back(readValue(in));
  case Operands:
    count = in.count();
    in.require(count >= field.count, "the op has too few operands");
    for (size_t index : llvm::seq(count))
      (index < field.count ? op.operands : op.rest).push_back(readValue(in));
    return;
  case Strides:
    for (count = in.count(); count--;)
      op.strides.push_back(readValue(in));
    return;
  case Regions:
    in.require(in.varint() == field.count,
               "the op has a wrong number of regions");
    for (count = field.count; count--;)
      readRegion(in, op, depth + 1);
    return;
  case InBounds:
    op.isInBounds = !in.bytes(in.count()).contains('\0');
    return;
  case Identities:
    for (count = in.count(); count--;)
      readNumber(in);
    return;
  case Assumption:
    return readAssumption(in, op);
    // clang-format off
  case Mask: op.mask = readValue(in); return;
  case Other: op.other = readValue(in); return;
  case Token: op.token = readValue(in); return;
  case Flags: op.flags = in.choice(32, "set of flags"); return;
  case Number: op.number = in.varint(); return;
  case Alignment: op.alignment = in.varint(); return;
  case Round: op.rounding = Rounding(in.choice(8, "rounding mode")); return;
  case Overflow: in.choice(4, "overflow rule"); return;
  case Sign: op.isSigned = in.choice(2, "signedness"); return;
  case SecondSign: op.isSecondSigned = in.choice(2, "signedness"); return;
  case Relation: op.relation = in.choice(6, "comparison"); return;
  case Ordered: op.isOrdered = in.choice(2, "ordering"); return;
  case Order: op.order = simt::MemoryOrder(in.choice(5, "order")); return;
  case Scope: op.scope = scopes[in.choice(3, "scope")]; return;
  case Mode: op.mode = modes[in.choice(10, "atomic mode")]; return;
  case Reverse: op.isReversed = in.choice(2, "bool"); return;
  case Text: op.text = tables.readString(in); return;
  case Data: op.text = tables.readConstant(in); return;
  case Permutation: op.permutation = in.shape(4); return;
  case Hint: op.hints = readHints(in); return;
    // clang-format on
  }
}

Op Reader::readOp(Cursor &in, unsigned depth) {
  size_t offset = in.getOffset();
  uint64_t opcode = in.choice(opTable.size(), "opcode");
  const Row &row = opTable[opcode];
  in.require(!row.name.empty() && row.since <= file.version,
             "this version has no opcode " + Twine(opcode));
  in.require(++opCount <= maxOps, "there are over " + Twine(maxOps) + " ops");
  Op op{Opcode(opcode), offset, tables.takeLocation(locations)};
  for (Field field : row.fields)
    if (in && field.since <= file.version &&
        (!field.flag || op.hasFlag(*field.flag)))
      readField(in, field, op, depth);
  llvm::append_range(scope, op.results);
  return op;
}

void Reader::readRegion(Cursor &in, Op &op, unsigned depth) {
  Block &block = op.regions.emplace_back();
  in.require(depth <= maxNesting,
             "regions nest more than " + Twine(maxNesting) + " deep");
  if (!in.choice(2, "region whose count of blocks is")) {
    block.ops.push_back({Opcode::Yield, op.offset, op.location});
    return;
  }
  size_t outer = scope.size();
  for (size_t left = in.count(); left--;)
    block.arguments.push_back(declare(tables.readType(in)));
  llvm::append_range(scope, block.arguments);
  for (size_t left = in.count(); in && left--;) {
    const Op &inner = block.ops.emplace_back(readOp(in, depth));
    op.mayExit |= op.opcode == Opcode::If && (inner.isExit() || inner.mayExit);
  }
  scope.resize(outer);
}

void Reader::readFunction(Cursor &in) {
  constexpr unsigned isKernel = 2, hasHints = 4;
  StringRef name = tables.readString(in);
  const Type &type = *tables.readType(in);
  in.require(type.kind == Type::Function, "expected the type of a function");
  tables.charge(in, sizeof(Op) * (type.parameters.size() + 1));
  uint64_t flags = in.choice(8, "set of flags");
  locations = tables.readLocationList(in);
  Kernel kernel{name, tables.takeLocation(locations)};
  if (flags & isKernel && flags & hasHints) {
    in.require(in.varint() == HintsTag, "expected hints");
    kernel.hints = readHints(in);
  }
  Cursor code(file, in.bytes(in.varint()));
  // No op can call any other function.
  if (!(flags & isKernel) ||
      !in.require(type.results.empty(), "a kernel has no results"))
    return;
  for (const Type *parameter : type.parameters)
    kernel.body.arguments.push_back(declare(parameter));
  scope.assign(kernel.body.arguments.begin(), kernel.body.arguments.end());
  while (code && !code.atEnd())
    kernel.body.ops.push_back(readOp(code, 0));
  kernel.types = std::exchange(types, {});
  program.kernels.push_back(std::move(kernel));
}

void Reader::readFunctions() {
  Cursor in = tables.open(Section::Functions);
  for (size_t left = in.count(); in && left--;)
    readFunction(in);
}

void Reader::readGlobals() {
  Cursor in = tables.open(Section::Globals);
  for (size_t left = in.count(); in && left--;) {
    Global global{tables.readString(in), tables.readType(in),
                  tables.readConstant(in)};
    if (!in.require(isConstantOf(*global.type, global.data),
                    "a global's value does not have its type"))
      return;
    tables.charge(in, sizeof(Op) + 8 * global.type->getSize());
    global.alignment = in.varint();
    in.require(llvm::popcount(global.alignment) <= 1 &&
                   global.alignment <= maxAlignment,
               "an alignment is a power of two up to " + Twine(maxAlignment));
    if (file.version >= 3) {
      global.isPrivate = in.choice(2, "visibility");
      global.isConstant = in.choice(2, "bool");
    }
    in.require(program.globals.try_emplace(global.name, global).second,
               "two globals have one name");
  }
}

mlir::LogicalResult tileir::readProgram(StringRef content, StringRef arch,
                                        mlir::MLIRContext *context,
                                        Program &program) {
  File file{content,
            mlir::FileLineColLoc::get(context, program.sourceName, 0, 0)};
  Reader reader(file, arch, program);
  reader.readGlobals();
  reader.readFunctions();
  return mlir::failure(file.hasFailed);
}
