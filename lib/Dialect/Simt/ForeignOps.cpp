// Checks the text that ops carry: formats, constraints and the names of
// functions. What passes cannot make `printf` or LLVM misread an operand.

#include "smalti/Dialect/Simt/SimtDialect.h"

using namespace mlir;
using namespace smalti::simt;

using Effects = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// CUDA's limit.
static constexpr size_t maxPrintedValues = 32;
static constexpr size_t maxFieldDigits = 3;

/// Takes a width or a precision off `rest`, and tells if it is short enough.
static bool consumeField(StringRef &rest) {
  size_t digits = rest.take_while(llvm::isDigit).size();
  rest = rest.drop_front(digits);
  return digits <= maxFieldDigits;
}

/// Takes what follows a "%" off `rest`, and tells if it prints a `type`.
static bool consumeConversion(StringRef &rest, Type type) {
  rest = rest.ltrim("-+ #0");
  bool isShort = consumeField(rest);
  if (rest.consume_front("."))
    isShort &= consumeField(rest);
  bool isLong = rest.consume_front("ll") || rest.consume_front("l");
  if (rest.empty())
    return false;
  char letter = rest.front();
  rest = rest.drop_front();
  StringRef letters;
  if (type.isInteger(isLong ? 64 : 32))
    letters = isLong ? "diuxXo" : "diuxXoc";
  else if (isa<FloatType>(type) && !isLong)
    letters = "fFeEgGaA";
  else if (isGenericPointer(type) && !isLong)
    letters = "sp";
  return isShort && letters.contains(letter);
}

LogicalResult PrintOp::verify() {
  if (getValues().size() > maxPrintedValues)
    return emitError("one print takes at most ")
           << maxPrintedValues << " values, not " << getValues().size();
  if (getFormat().contains('\0'))
    return emitError("a printed text cannot hold a zero byte");
  TypeRange types = getValues().getTypes();
  for (StringRef rest = getFormat(); rest.contains('%');) {
    StringRef start = rest.substr(rest.find('%'));
    rest = start.drop_front();
    if (rest.consume_front("%"))
      continue;
    if (types.empty())
      return emitError("the format has more conversions than there are values");
    if (!consumeConversion(rest, types.front()))
      return emitError("the conversion '")
             << start.drop_back(rest.size()) << "' cannot print a value of "
             << "the type " << types.front();
    types = types.drop_front();
  }
  if (!types.empty())
    return emitError("the format has fewer conversions than there are values");
  return success();
}

static SmallVector<StringRef> splitAtCommas(StringRef text) {
  SmallVector<StringRef> parts;
  if (!text.trim().empty())
    for (StringRef part : llvm::split(text, ','))
      parts.push_back(part.trim());
  return parts;
}

SmallVector<StringRef> InlinePtxOp::splitConstraints() {
  return llvm::map_to_vector(splitAtCommas(getConstraints()),
                             [](StringRef part) { return part.ltrim('='); });
}

static unsigned getBits(Type type) {
  return type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

/// Whether a register of the kind `letter` holds a `type`.
static bool fitsRegister(StringRef letter, Type type) {
  unsigned bits = llvm::StringSwitch<unsigned>(letter)
                      .Case("b", 1)
                      .Case("h", 16)
                      .Cases({"r", "f"}, 32)
                      .Cases({"l", "d"}, 64)
                      .Default(0);
  return getBits(type) == bits || (type.isInteger(8) && bits == 16);
}

LogicalResult InlinePtxOp::verify() {
  SmallVector<StringRef> parts = splitAtCommas(getConstraints());
  size_t count = getNumResults() + getNumOperands();
  if (parts.size() != count)
    return emitError("the inline PTX has ")
           << parts.size() << " constraints for " << count
           << " results and inputs";
  auto mismatch = [&](StringRef part, StringRef role, Type type) {
    return emitError("the constraint '")
           << part << "' does not fit " << role << " of the type " << type;
  };
  for (auto [part, type] : llvm::zip(parts, getResultTypes()))
    if (!part.starts_with("=") || !fitsRegister(part.drop_front(), type))
      return mismatch(part, "a result", type);
  llvm::SmallDenseSet<unsigned> tied;
  for (auto [part, type] :
       llvm::zip(llvm::drop_begin(parts, getNumResults()), getOperandTypes())) {
    StringRef letter = part;
    if (unsigned result = 0; llvm::to_integer(part, result, 10) &&
                             result < getNumResults() &&
                             tied.insert(result).second)
      letter = parts[result].drop_front();
    if (!(letter == "n" ? type.isInteger() : fitsRegister(letter, type)))
      return mismatch(part, "an input", type);
  }

  if (getText().contains('\0'))
    return emitError("inline PTX cannot hold a zero byte");
  for (StringRef rest : llvm::drop_begin(llvm::split(getText(), '$'))) {
    StringRef digits = rest.take_while(llvm::isDigit);
    size_t number = 0;
    if (!digits.empty() &&
        (!llvm::to_integer(digits, number, 10) || number >= count))
      return emitError("the inline PTX names operand ")
             << digits << ", but has only " << count << " results and inputs";
  }
  return success();
}

static void addUnknownEffects(Effects &effects) {
  effects.emplace_back(MemoryEffects::Read::get());
  effects.emplace_back(MemoryEffects::Write::get());
}

void InlinePtxOp::getEffects(Effects &effects) {
  if (!getPure())
    addUnknownEffects(effects);
}

LogicalResult ExternCallOp::verify() {
  if (!isPtxIdentifier(getCallee()))
    return emitError("the external function ")
           << getCalleeAttr() << " needs an identifier in ASCII for a name";
  return success();
}

void ExternCallOp::getEffects(Effects &effects) {
  if (!isLibdevice() ||
      llvm::any_of(getOperandTypes(), llvm::IsaPred<LLVM::LLVMPointerType>))
    addUnknownEffects(effects);
}
