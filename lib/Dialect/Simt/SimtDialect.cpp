// The simt dialect's types and attributes, and the rules for a kernel's
// signature.

#include "smalti/Dialect/Simt/SimtDialect.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::simt;

static ParseResult parseIntegerList(AsmParser &parser,
                                    SmallVector<int64_t> &values) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parser.parseInteger(values.emplace_back());
  });
}

static void printIntegerList(AsmPrinter &printer, ArrayRef<int64_t> values) {
  printer << '[' << values << ']';
}

#include "smalti/Dialect/Simt/SimtDialect.cpp.inc"
#include "smalti/Dialect/Simt/SimtEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "smalti/Dialect/Simt/SimtAttrs.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "smalti/Dialect/Simt/SimtTypes.cpp.inc"

void SimtDialect::initialize() {
  addAttributes<LaunchAttr, TensorMapSpecAttr>();
  addTypes<AccumulatorType, TensorMapType>();
  addOperations<
#define GET_OP_LIST
#include "smalti/Dialect/Simt/SimtOps.cpp.inc"
      >();
}

LaunchAttr simt::getLaunch(Operation *function) {
  return function->getAttrOfType<LaunchAttr>(kernelAttrName);
}

unsigned simt::getOption(Operation *function, StringRef name) {
  auto number = function->getAttrOfType<IntegerAttr>(name);
  return number ? number.getValue().getZExtValue() : 0;
}

bool simt::isThreadCode(Operation *function) {
  LaunchAttr launch = getLaunch(function);
  return !launch || launch.getThreads() == 0;
}

bool simt::isPtxIdentifier(StringRef name) {
  return !name.empty() && !llvm::isDigit(name.front()) &&
         (name.size() > 1 || llvm::isAlpha(name.front())) &&
         llvm::all_of(name, [](char c) {
           return llvm::isAlnum(c) || c == '_' || c == '$';
         });
}

static constexpr unsigned supportedArchs[] = {80, 86, 89, 90, 100, 120};

std::optional<unsigned> simt::parseArch(StringRef name) {
  for (unsigned arch : supportedArchs)
    if (name == "sm_" + std::to_string(arch))
      return arch;
  return std::nullopt;
}

FailureOr<unsigned> simt::getArch(Operation *op) {
  Operation *module = isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
  auto name = module->getAttrOfType<StringAttr>(archAttrName);
  if (std::optional<unsigned> arch = parseArch(name ? name.getValue() : ""))
    return *arch;
  InFlightDiagnostic error = emitError(module->getLoc());
  if (name)
    error << "unsupported architecture " << name;
  else
    error << "the module has no '" << archAttrName << "' attribute";
  error << "; choose one of";
  for (unsigned arch : supportedArchs)
    error << " sm_" << arch;
  return failure();
}

bool simt::isGlobalPointer(Type type) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  return pointer && pointer.getAddressSpace() == 1;
}

bool simt::isGenericPointer(Type type) {
  auto pointer = dyn_cast<LLVM::LLVMPointerType>(type);
  return pointer && pointer.getAddressSpace() == 0;
}

static bool isStorableScalar(Type type) {
  return isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         type.isSignlessInteger(8) || type.isSignlessInteger(16) ||
         type.isSignlessInteger(32) || type.isSignlessInteger(64);
}

unsigned simt::getAccessBytes(Type type) {
  int64_t count = 1;
  if (auto vector = dyn_cast<VectorType>(type)) {
    if (vector.getRank() != 1 || vector.isScalable())
      return 0;
    count = vector.getNumElements();
    type = vector.getElementType();
  }
  if (!isStorableScalar(type) || count > 16)
    return 0;
  unsigned bytes = count * type.getIntOrFloatBitWidth() / 8;
  return bytes <= 16 && llvm::isPowerOf2_32(bytes) ? bytes : 0;
}

unsigned simt::getByteWidth(MmaType type) {
  switch (type) {
  case MmaType::F64:
    return 8;
  case MmaType::TF32:
    return 4;
  case MmaType::F16:
  case MmaType::BF16:
    return 2;
  default:
    return 1;
  }
}

using EmitError = function_ref<InFlightDiagnostic()>;

LogicalResult AccumulatorType::verify(EmitError emitError, unsigned count,
                                      Type elementType) {
  if (!elementType.isF32() && !elementType.isSignlessInteger(32))
    return emitError() << "an accumulator holds f32 or i32, not "
                       << elementType;
  if (count == 0 || count > 128 || count % 4 != 0)
    return emitError() << "an accumulator has a multiple of 4 registers, up "
                          "to 128, not "
                       << count;
  return success();
}

LogicalResult LaunchAttr::verify(EmitError emitError, unsigned threads,
                                 unsigned sharedBytes, unsigned cluster,
                                 unsigned minBlocks, bool) {
  if (threads > 1024)
    return emitError() << "a block has 1 to 1024 threads, not " << threads;
  if (sharedBytes > 232448)
    return emitError() << "a block has at most 232448 bytes of shared memory, "
                          "not "
                       << sharedBytes;
  if (cluster == 0 || cluster > 16)
    return emitError() << "a cluster has 1 to 16 blocks, not " << cluster;
  if (minBlocks > 32)
    return emitError() << "an SM holds at most 32 blocks, not " << minBlocks;
  return success();
}

LogicalResult
TensorMapSpecAttr::verify(EmitError emitError, unsigned, unsigned elementBytes,
                          ArrayRef<int64_t> extents, ArrayRef<int64_t> strides,
                          ArrayRef<int64_t> box, unsigned swizzle) {
  if (!llvm::is_contained({1U, 2U, 4U, 8U}, elementBytes))
    return emitError() << "an element has 1, 2, 4 or 8 bytes, not "
                       << elementBytes;
  if (box.empty() || box.size() > 5 || extents.size() != box.size() ||
      strides.size() + 1 != box.size())
    return emitError() << "a tensor map has 1 to 5 box sides, as many extents "
                          "and one stride less";
  for (int64_t side : box)
    if (side < 1 || side > 256)
      return emitError() << "a box side is 1 to 256 elements, not " << side;
  if (!llvm::is_contained({0U, 32U, 64U, 128U}, swizzle))
    return emitError() << "the swizzle is 0, 32, 64 or 128 bytes, not "
                       << swizzle;
  int64_t rowBytes = box.front() * elementBytes;
  if (rowBytes % 16 != 0 || (swizzle != 0 && rowBytes > swizzle))
    return emitError() << "a box row is a multiple of 16 bytes and no wider "
                          "than the swizzle, not "
                       << rowBytes;
  return success();
}

static LogicalResult verifyOption(Operation *op, NamedAttribute attribute) {
  StringRef name = attribute.getName();
  unsigned limit = llvm::StringSwitch<unsigned>(name)
                       .Case(maxThreadsAttrName, 1024)
                       .Case(maxClusterAttrName, 16)
                       .Case(maxRegistersAttrName, 255)
                       .Default(0);
  if (limit != 0) {
    auto number = dyn_cast<IntegerAttr>(attribute.getValue());
    if (!number || number.getValue().isZero() || number.getValue().ugt(limit))
      return op->emitError() << name.drop_front(strlen("simt."))
                             << " must be a number from 1 to " << limit;
    return success();
  }
  if (!llvm::is_contained({lineInfoAttrName, noOptAttrName, fastMathAttrName,
                           exportAttrName, smallGridAttrName, disjointAttrName},
                          name))
    return op->emitError() << "unknown attribute " << attribute.getName();
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (name == exportAttrName &&
      !(function && !getLaunch(op) && isPtxIdentifier(function.getName())))
    return op->emitError("only a device function can be exported, and its "
                         "name must be an identifier in ASCII");
  return success();
}

LogicalResult SimtDialect::verifyOperationAttribute(Operation *op,
                                                    NamedAttribute attribute) {
  if (attribute.getName() != kernelAttrName)
    return verifyOption(op, attribute);
  auto kernel = dyn_cast<FunctionOpInterface>(op);
  if (!kernel || !isa<LaunchAttr>(attribute.getValue()))
    return op->emitError() << "'simt.kernel' is a #simt.launch on a function";
  if (kernel.isExternal() || kernel.getNumResults() != 0)
    return op->emitError() << "a kernel has a body and no results";

  bool afterHidden = false;
  for (auto [index, type] : llvm::enumerate(kernel.getArgumentTypes())) {
    bool isMap = kernel.getArgAttr(index, tensorMapAttrName) != nullptr;
    bool isHidden = isMap || kernel.getArgAttr(index, gridExtentAttrName);
    if (afterHidden && !isHidden)
      return op->emitError()
             << "parameter " << index << " follows a hidden parameter";
    afterHidden = isHidden;
    bool isMapValue = isa<TensorMapType>(type) && isThreadCode(op);
    if (!isMap && !isMapValue && !isGlobalPointer(type) &&
        !isStorableScalar(type))
      return op->emitError()
             << "parameter " << index << " has the type " << type
             << "; a kernel takes global pointers, numbers of 8 to 64 bits "
                "and tensor maps with a 'simt.tensor_map' attribute";
  }
  return success();
}

static LogicalResult verifyTensorMapParameter(FunctionOpInterface kernel,
                                              unsigned index, Attribute value) {
  ArrayRef<Type> types = kernel.getArgumentTypes();
  auto spec = dyn_cast<TensorMapSpecAttr>(value);
  if (!spec || !isa<TensorMapType, LLVM::LLVMPointerType>(types[index]))
    return kernel.emitError() << "'simt.tensor_map' is a #simt.tensor_map_spec "
                                 "on a !simt.tensor_map parameter";
  if (spec.getBase() >= index || !isGlobalPointer(types[spec.getBase()]))
    return kernel.emitError() << "a tensor map's base, parameter "
                              << spec.getBase() << ", is not a global pointer";
  for (int64_t source :
       llvm::concat<const int64_t>(spec.getExtents(), spec.getStrides()))
    if (source < 0 || source >= index ||
        !(types[source].isInteger(32) || types[source].isInteger(64)))
      return kernel.emitError() << "a tensor map's extent or stride, parameter "
                                << source << ", is not an i32 or i64";
  return success();
}

static bool isRange(Attribute value, Type type) {
  auto bounds = dyn_cast<DenseI64ArrayAttr>(value);
  return bounds && bounds.size() == 2 && bounds[0] <= bounds[1] &&
         type.isSignlessInteger() &&
         llvm::isIntN(type.getIntOrFloatBitWidth(), bounds[0]) &&
         llvm::isIntN(type.getIntOrFloatBitWidth(), bounds[1]);
}

static LogicalResult verifyFact(Operation *op, NamedAttribute attribute,
                                Type type) {
  StringRef name = attribute.getName();
  if (name == rangeAttrName) {
    if (!isRange(attribute.getValue(), type))
      return op->emitError("'simt.range' is two rising bounds that fit an "
                           "integer parameter");
    return success();
  }
  if (!llvm::is_contained(
          {alignmentAttrName, smallSpanAttrName, exceptionRecordAttrName},
          name))
    return op->emitError() << "unknown attribute " << attribute.getName();
  if (!isGlobalPointer(type))
    return op->emitError() << "'" << name << "' needs a global pointer";
  auto number = dyn_cast<IntegerAttr>(attribute.getValue());
  if (name == alignmentAttrName && !(number && number.getValue().isPowerOf2() &&
                                     number.getValue().ule(1024)))
    return op->emitError("'simt.alignment' is a power of two up to 1024");
  return success();
}

LogicalResult SimtDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                    unsigned index,
                                                    NamedAttribute attribute) {
  auto kernel = cast<FunctionOpInterface>(op);
  if (attribute.getName() == tensorMapAttrName)
    return verifyTensorMapParameter(kernel, index, attribute.getValue());
  if (attribute.getName() != gridExtentAttrName)
    return verifyFact(op, attribute, kernel.getArgumentTypes()[index]);
  auto axis = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!axis || axis.getValue().ugt(2) ||
      !kernel.getArgumentTypes()[index].isInteger(32))
    return op->emitError()
           << "'simt.grid_extent' is 0, 1 or 2 on an i32 parameter";
  return success();
}
