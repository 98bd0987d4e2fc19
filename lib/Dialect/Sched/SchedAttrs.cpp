// Prints, parses and verifies the sched dialect's attributes and types.

#include "smalti/Dialect/Sched/Layouts.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::sched;

using EmitError = function_ref<InFlightDiagnostic()>;

void LayoutAttr::print(AsmPrinter &printer) const {
  TileBits bits(getShape());
  auto printBases = [&](StringRef name, ArrayRef<uint32_t> bases) {
    printer << ", " << name << " = [";
    llvm::interleaveComma(bases, printer, [&](uint32_t basis) {
      printer << '[' << llvm::interleaved(bits.unpack(basis)) << ']';
    });
    printer << ']';
  };
  printer << '<';
  printer.printDimensionList(getShape());
  if (isShared()) {
    printBases("offset", getOffsets());
    if (!llvm::isPowerOf2_64(ShapedType::getNumElements(getShape())))
      printer << ", repeat_strides = [" << getRepeatStrides() << ']';
  } else {
    printBases("register", getRegisters());
    printBases("lane", getLanes());
    printBases("warp", getWarps());
    if (getWarpRepeat() >= 0)
      printer << ", warp_repeat = " << getWarpRepeat();
  }
  printer << '>';
}

template <typename T>
static ParseResult parseList(AsmParser &parser, SmallVectorImpl<T> &values) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parser.parseInteger(values.emplace_back());
  });
}

static ParseResult parseBases(AsmParser &parser, const TileBits &bits,
                              SmallVectorImpl<uint32_t> &bases) {
  return parser.parseCommaSeparatedList(
      AsmParser::Delimiter::Square, [&]() -> ParseResult {
        SMLoc loc = parser.getCurrentLocation();
        Coordinates basis;
        if (parseList(parser, basis))
          return failure();
        if (basis.size() != bits.getRank() ||
            bits.unpack(bits.pack(basis)) != basis)
          return parser.emitError(loc, "a basis must be coordinates within one "
                                       "repeat of the tile");
        bases.push_back(bits.pack(basis));
        return success();
      });
}

static bool isValidShape(ArrayRef<int64_t> shape) {
  int64_t elements = 1;
  for (int64_t extent : shape) {
    if (extent < 1 || extent > tile::maxTileElements / elements)
      return false;
    elements *= extent;
  }
  return !shape.empty();
}

Attribute LayoutAttr::parse(AsmParser &parser, Type) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<int64_t> shape;
  if (parser.parseLess() || parser.parseDimensionList(shape, false, false))
    return {};
  if (!isValidShape(shape)) {
    parser.emitError(loc, "a tile has from 1 to ")
        << tile::maxTileElements << " elements";
    return {};
  }
  TileBits bits(shape);
  SmallVector<uint32_t> registers, lanes, warps, offsets, repeatStrides;
  int warpRepeat = -1;
  auto parseField = [&](StringRef name) -> ParseResult {
    if (name == "warp_repeat")
      return parser.parseInteger(warpRepeat);
    if (name == "repeat_strides")
      return parseList(parser, repeatStrides);
    auto *bases = StringSwitch<SmallVector<uint32_t> *>(name)
                      .Case("register", &registers)
                      .Case("lane", &lanes)
                      .Case("warp", &warps)
                      .Case("offset", &offsets)
                      .Default(nullptr);
    if (!bases)
      return parser.emitError(loc, "a layout has no field ") << name;
    return parseBases(parser, bits, *bases);
  };
  while (succeeded(parser.parseOptionalComma())) {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual() || parseField(name))
      return {};
  }
  if (parser.parseGreater())
    return {};
  if (lanes.empty() && repeatStrides.empty())
    repeatStrides.assign(shape.size(), 0);
  return parser.getChecked<LayoutAttr>(
      loc, parser.getContext(), ArrayRef(shape), ArrayRef(registers),
      ArrayRef(lanes), ArrayRef(warps), warpRepeat, ArrayRef(offsets),
      ArrayRef(repeatStrides));
}

LogicalResult LayoutAttr::verify(EmitError emitError, ArrayRef<int64_t> shape,
                                 ArrayRef<uint32_t> registers,
                                 ArrayRef<uint32_t> lanes,
                                 ArrayRef<uint32_t> warps, int warpRepeat,
                                 ArrayRef<uint32_t> offsets,
                                 ArrayRef<uint32_t> repeatStrides) {
  TileBits bits(shape);
  if (lanes.empty()) {
    if (!registers.empty() || !warps.empty() || warpRepeat != -1)
      return emitError() << "a layout in registers needs lanes";
    if (!SharedMap::isBijective(shape, offsets, repeatStrides))
      return emitError() << "the offsets must reach each element once";
    for (auto [dim, stride] : llvm::enumerate(repeatStrides))
      if (stride && bits.getRepeats(dim) == 1)
        return emitError() << "a dimension without repeats has no stride";
    return success();
  }
  if (lanes.size() != laneBits || !offsets.empty() || !repeatStrides.empty())
    return emitError() << "a layout in registers has five lane bases and no "
                          "offsets";
  if (warps.size() > 8)
    return emitError() << "a layout has at most eight warp bases";
  uint32_t seen = 0;
  for (uint32_t basis : llvm::concat<const uint32_t>(registers, lanes, warps)) {
    if (llvm::popcount(basis) > 1 || (seen & basis))
      return emitError() << "each basis must be zero or a bit of its own";
    seen |= basis;
  }
  if (seen + 1 != 1u << bits.getTotal() || llvm::is_contained(registers, 0))
    return emitError() << "each thread must hold its elements once, and some "
                          "thread each element";
  if (warpRepeat != -1 && (unsigned(warpRepeat) >= shape.size() ||
                           bits.getRepeats(warpRepeat) == 1))
    return emitError() << "warp_repeat must name a dimension with repeats";
  return success();
}

LogicalResult LayoutAttr::verifyEncoding(ArrayRef<int64_t> shape, Type,
                                         EmitError emitError) const {
  if (isShared() || shape != getShape())
    return emitError() << "a tile needs a layout in registers, of its shape";
  return success();
}

LogicalResult PlanAttr::verify(EmitError emitError, unsigned warps,
                               unsigned blocks, unsigned cluster,
                               bool persistent, bool) {
  if (!llvm::isPowerOf2_32(cluster) || cluster > (persistent ? 2 : maxCluster))
    return emitError() << "a cluster is 1, 2, 4 or 8 blocks, and at most two "
                          "persistent ones";
  unsigned sharing = persistent ? 1 : cluster;
  if (warps < 1 || warps % sharing || warps / sharing > 32)
    return emitError() << "a block has from 1 to 32 warps";
  if (blocks > 32)
    return emitError() << "a multiprocessor holds at most 32 blocks";
  return success();
}

LogicalResult BufferType::verify(EmitError emitError, Type elementType,
                                 LayoutAttr layout) {
  if (!elementType.isIntOrFloat() || !layout.isShared())
    return emitError() << "a buffer holds scalars, in a layout with offsets";
  return success();
}

LogicalResult ChannelType::verify(EmitError emitError, ArrayRef<Type> buffers) {
  if (buffers.empty() || !llvm::all_of(buffers, llvm::IsaPred<BufferType>))
    return emitError() << "a slot is one or more buffers";
  return success();
}
