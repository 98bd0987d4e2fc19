// Reads a Tile IR file's header and its tables of strings, constants, types and
// locations. An entry is parsed when it is first used.

#include "Tables.h"
#include "smalti/Target/TileIR/Import.h"

using namespace smalti;
using namespace smalti::tileir;
using llvm::Twine;

static constexpr StringRef magic("\x7fTileIR\0", 8);
/// What a section with no entries holds.
static constexpr StringRef noEntries("\0", 1);
/// Tile IR's own limit.
static constexpr int64_t maxElements = 1 << 24;
/// Of a longer chain of calls, the innermost places are kept.
static constexpr unsigned maxChain = 32;
static constexpr uint64_t maxCharged = 256 << 20;

namespace {
enum TypeTag : uint8_t {
  PointerTag = 12,
  TileTag,
  TensorViewTag,
  PartitionViewTag,
  FunctionTag,
  TokenTag,
  GatherViewTag = 20,
  StridedViewTag
};

enum DebugTag : uint8_t { FileTag = 2, PlaceTag = 4, SubprogramTag, CallTag };
} // namespace

bool tileir::isBytecode(StringRef content) {
  return content.starts_with(magic.take_front(1));
}

Tables::Tables(File &file, Program &program) : file(file), program(program) {
  Cursor in(file, file.content);
  readHeader(in);
  readSections(in);
  strings = split(open(Section::Strings), 4);
  constants = split(open(Section::Constants), 8);
  types = split(open(Section::Types), 4);
  program.types.resize(types.size());
  readDebugSection();
}

void Tables::readHeader(Cursor &in) {
  in.require(in.bytes(magic.size()) == magic, "the magic number is wrong");
  uint64_t version = in.fixed(4);
  unsigned major = version & 0xff, tag = version >> 16;
  file.version = version >> 8 & 0xff;
  in.require(major == majorVersion && file.version >= 1 &&
                 file.version <= newestMinorVersion && tag == 0,
             llvm::formatv("its version is {0}.{1}{2}, and Smalti reads "
                           "{3}.1 to {3}.{4}",
                           major, file.version,
                           tag ? "." + std::to_string(tag) : "", majorVersion,
                           newestMinorVersion));
}

void Tables::readSections(Cursor &in) {
  constexpr uint8_t isAligned = 0x80;
  while (uint8_t head = in.fixed(1)) {
    uint8_t id = head & ~isAligned;
    if (!in.require(id && id < sections.size(),
                    "there is no section " + Twine(id)) ||
        !in.require(!sections[id], "a section comes twice"))
      return;
    uint64_t length = in.varint();
    if (head & isAligned)
      in.align(in.varint());
    sections[id] = in.bytes(length);
  }
}

Cursor Tables::open(Section section) {
  return {file, sections[llvm::to_underlying(section)].value_or(noEntries)};
}

/// Cuts `data` at `starts`, which count in `unit` bytes.
static std::vector<StringRef> cut(Cursor &in, ArrayRef<uint64_t> starts,
                                  StringRef data, unsigned unit) {
  std::vector<StringRef> entries;
  if (!in.require(llvm::is_sorted(starts) &&
                      (starts.empty() || starts.back() <= data.size() / unit),
                  "a table's offsets are out of order"))
    return entries;
  for (auto [index, start] : llvm::enumerate(starts))
    entries.push_back(data.slice(start * unit, index + 1 < starts.size()
                                                   ? starts[index + 1] * unit
                                                   : data.size()));
  return entries;
}

static std::vector<uint64_t> readStarts(Cursor &in, unsigned width) {
  std::vector<uint64_t> starts(in.count(width));
  if (!in.atEnd())
    in.align(width);
  for (uint64_t &start : starts)
    start = in.fixed(width);
  return starts;
}

std::vector<StringRef> Tables::split(Cursor in, unsigned width) {
  std::vector<uint64_t> starts = readStarts(in, width);
  return cut(in, starts, in.getRest(), 1);
}

void Tables::readDebugSection() {
  Cursor in = open(Section::Debug);
  std::vector<uint64_t> starts = readStarts(in, 4);
  if (starts.empty())
    return;
  size_t count = in.count(8);
  in.align(8);
  locationLists = cut(in, starts, in.bytes(8 * count), 8);
  debug = split(in, 4);
  places.resize(debug.size());
}

void Tables::charge(Cursor &in, uint64_t bytes) {
  charged += bytes;
  in.require(charged <= maxCharged,
             "its strings, constants and types expand to more than " +
                 Twine(maxCharged >> 20) + " MiB");
}

StringRef Tables::readString(Cursor &in) {
  uint64_t number = in.choice(strings.size(), "string");
  StringRef text = in ? strings[number] : "";
  charge(in, text.size());
  return text;
}

StringRef Tables::readConstant(Cursor &in) {
  uint64_t number = in.choice(constants.size(), "constant");
  Cursor entry(file, in ? constants[number] : noEntries);
  StringRef data = entry.bytes(entry.varint());
  // Each byte may hold eight elements.
  charge(in, 8 * data.size());
  return data;
}

const Type *Tables::readType(Cursor &in, unsigned depth) {
  static const Type none;
  uint64_t number = in.choice(types.size(), "type");
  // The deepest is a function of views of tensor views of scalars.
  if (!in.require(depth < 4, "a type holds itself"))
    return &none;
  if (!program.types[number]) {
    Cursor entry(file, types[number]);
    program.types[number] = parseType(entry, depth + 1);
  }
  return in ? &*program.types[number] : &none;
}

static void checkTileShape(Cursor &in, ArrayRef<int64_t> shape) {
  int64_t size = 1;
  for (int64_t extent : shape)
    if (in.require(extent > 0 && extent <= maxElements / size,
                   "a tile has from 1 to " + Twine(maxElements) + " elements"))
      size *= extent;
}

Type Tables::parseType(Cursor &in, unsigned depth) {
  uint64_t tag = in.varint();
  for (auto [index, info] : llvm::enumerate(elementTable))
    if (info.tag == tag && info.since <= file.version)
      return {.kind = Type::Scalar, .element = Element(index)};

  auto readScalar = [&](Type::Kind kind) {
    const Type &scalar = *readType(in, depth);
    in.require(scalar.kind == Type::Scalar &&
                   (kind == Type::Tile || !scalar.isPointer),
               "this type cannot be an element");
    return Type{kind, scalar.element, scalar.isPointer};
  };
  // The attribute of a pointer or a tensor view comes last, and has one value.
  if (file.version >= 4 && (tag == PointerTag || tag == TensorViewTag))
    in.choice(2, "set of flags");
  Type type;
  switch (tag) {
  case PointerTag:
    type = readScalar(Type::Scalar);
    type.isPointer = true;
    return type;
  case TileTag:
    type = readScalar(Type::Tile);
    type.shape = in.shape(8);
    checkTileShape(in, type.shape);
    return type;
  case TensorViewTag:
    type = readScalar(Type::TensorView);
    type.extents = in.shape(8);
    type.strides = in.shape(8);
    in.require(type.extents.size() == type.strides.size(),
               "a tensor view needs a stride for each extent");
    for (int64_t extent : type.extents)
      in.require(extent >= 0 || extent == dynamic, "an extent is negative");
    return type;
  case FunctionTag:
    for (std::vector<const Type *> *list : {&type.parameters, &type.results})
      for (size_t left = in.count(); left--;)
        list->push_back(readType(in, depth));
    type.kind = Type::Function;
    return type;
  case TokenTag:
    return {Type::Token};
  }
  bool isNewView = tag == GatherViewTag || tag == StridedViewTag;
  in.require(tag == PartitionViewTag || (isNewView && file.version >= 3),
             "this version has no type " + Twine(tag));
  return parseView(in, tag, depth);
}

Type Tables::parseView(Cursor &in, uint64_t tag, unsigned depth) {
  bool isPadded = file.version >= 3 && in.choice(2, "set of flags");
  Shape shape = in.shape(4);
  checkTileShape(in, shape);
  Shape steps = tag == StridedViewTag ? in.shape(4) : shape;
  const Type &tensor = *readType(in, depth);
  if (!in.require(tensor.kind == Type::TensorView,
                  "a view looks into a tensor view"))
    return {};
  Type type = tensor;
  Shape inOrder = llvm::to_vector<4>(llvm::seq<int64_t>(type.extents.size()));
  type.kind = Type::View;
  type.shape = shape;
  type.steps = steps;
  type.axes = tag == GatherViewTag ? inOrder : in.shape(4);
  if (tag == GatherViewTag) {
    type.sparse = in.choice(shape.size(), "dimension");
    type.steps.assign(shape.size(), 1);
  }
  in.require(shape.size() == inOrder.size() && steps.size() == shape.size() &&
                 std::ranges::is_permutation(type.axes, inOrder),
             "a view needs each of its tensor view's dimensions once");
  for (int64_t step : steps)
    in.require(step > 0, "a traversal stride is not positive");
  if (file.version >= 3 ? isPadded : in.choice(2, "flag"))
    type.padding = Padding(in.choice(5, "padding"));
  return type;
}

StringRef Tables::readLocationList(Cursor &in) {
  // A file that has been stripped of them may keep their numbers.
  uint64_t number = in.varint();
  return number && number <= locationLists.size() ? locationLists[number - 1]
                                                  : "";
}

mlir::Location Tables::takeLocation(StringRef &list) {
  if (list.empty())
    return mlir::UnknownLoc::get(file.location.getContext());
  Cursor in(file, std::exchange(list, list.drop_front(8)));
  return getPlace(in, in.fixed(8), 0).location;
}

Tables::Place Tables::getPlace(Cursor &in, uint64_t number, unsigned depth) {
  if (!in.require(number <= debug.size(),
                  "there is no location " + Twine(number)) ||
      number == 0 || depth > maxChain)
    return {mlir::UnknownLoc::get(file.location.getContext()), 1};
  std::optional<Place> &place = places[number - 1];
  if (!place) {
    // One that holds itself finds that it is unknown.
    place = getPlace(in, 0, depth);
    Cursor entry(file, debug[number - 1]);
    place = parsePlace(entry, depth + 1);
  }
  return *place;
}

Tables::Place Tables::parsePlace(Cursor &in, unsigned depth) {
  auto at = [&](StringRef name, unsigned line, unsigned column) -> Place {
    return {mlir::FileLineColLoc::get(file.location.getContext(), name, line,
                                      column),
            1};
  };
  switch (in.choice(CallTag + 1, "kind of location")) {
  case FileTag:
    return at(readString(in), 0, 0);
  case PlaceTag: {
    in.varint(); // The scope.
    StringRef name = readString(in);
    unsigned line = in.varint();
    return at(name, line, in.varint());
  }
  case SubprogramTag: {
    Place source = getPlace(in, in.varint(), depth);
    auto named = mlir::dyn_cast<mlir::FileLineColLoc>(source.location);
    return named ? at(named.getFilename(), in.varint(), 0) : source;
  }
  case CallTag: {
    Place callee = getPlace(in, in.varint(), depth);
    Place caller = getPlace(in, in.varint(), depth);
    unsigned length = callee.length + caller.length;
    if (length > maxChain || mlir::isa<mlir::UnknownLoc>(caller.location))
      return callee;
    return {mlir::CallSiteLoc::get(callee.location, caller.location), length};
  }
  }
  return getPlace(in, 0, depth);
}
