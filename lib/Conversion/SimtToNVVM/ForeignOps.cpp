// Lowers printing, assertions, the user's PTX and calls to other code.

#include "PtxBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace smalti;
using namespace smalti::ptx;

/// vprintf reads its values from a struct, with floats as f64.
static Value packValues(PtxBuilder &b, simt::PrintOp op) {
  auto pointer = b.getType<LLVM::LLVMPointerType>();
  if (op.getValues().empty())
    return LLVM::ZeroOp::create(b, pointer);
  Values values = op.getValues();
  for (Value &value : values)
    if (isa<FloatType>(value.getType()) && !value.getType().isF64())
      value = LLVM::FPExtOp::create(b, b.getF64Type(), value);
  auto type = LLVM::LLVMStructType::getLiteral(
      b.getContext(), llvm::to_vector(ValueRange(values).getTypes()));
  Value buffer = b.getPrintBuffer(op);
  for (auto [index, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(
        b, value,
        LLVM::GEPOp::create(
            b, pointer, type, buffer,
            ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(index)}));
  return buffer;
}

static Values lower(PtxBuilder &b, simt::PrintOp op) {
  b.call("vprintf", b.getI32Type(),
         {b.getString(op.getFormat()), packValues(b, op)});
  return {};
}

static Values lower(PtxBuilder &b, simt::AssertOp op) {
  auto place = op.getLoc()->findInstanceOf<FileLineColLoc>();
  StringRef function = op->getParentOfType<FunctionOpInterface>().getName();
  auto branch = scf::IfOp::create(
      b, LLVM::XOrOp::create(b, op.getCondition(), b.getInteger(1, 1)));
  b.setInsertionPointToStart(branch.thenBlock());
  b.call("__assertfail", {},
         {b.getString(op.getMessage()),
          b.getString(place ? place.getFilename().getValue() : "?"),
          b.getInteger(place ? place.getLine() : 0), b.getString(function),
          /*bytes of a character*/ b.getInteger(1, 64)});
  // The call does not return, and nothing need be kept across it.
  b.callIntrinsic("exit");
  return {};
}

static Values lower(PtxBuilder &b, simt::ExitOp) {
  return b.callIntrinsic("exit");
}

static Values lower(PtxBuilder &b, simt::ExternCallOp op) {
  Value result =
      b.call(op.getCallee(), op.getResult() ? op.getResult().getType() : Type(),
             op.getInputs());
  return result ? Values{result} : Values();
}

/// The type that LLVM wants for a register of the kind `letter`.
static Type getRegisterType(PtxBuilder &b, StringRef letter) {
  return llvm::StringSwitch<Type>(letter)
      .Case("b", b.getI1Type())
      .Case("h", b.getI16Type())
      .Case("r", b.getI32Type())
      .Case("f", b.getF32Type())
      .Case("d", b.getF64Type())
      .Default(b.getI64Type());
}

/// The same bits as another type. Only a byte changes its width.
static Value reinterpret(PtxBuilder &b, Value value, Type type) {
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    value = LLVM::PtrToIntOp::create(b, b.getI64Type(), value);
  if (isa<LLVM::LLVMPointerType>(type))
    return LLVM::IntToPtrOp::create(b, type, b.bitcast(value, b.getI64Type()));
  if (value.getType().isInteger(8))
    return LLVM::ZExtOp::create(b, type, value);
  if (type.isInteger(8))
    return LLVM::TruncOp::create(b, type, value);
  return b.bitcast(value, type);
}

/// Doubles each "$" that names no operand, which LLVM would read as its own.
static std::string escapeText(StringRef text) {
  std::string escaped;
  for (auto [index, byte] : llvm::enumerate(text)) {
    escaped += byte;
    if (byte == '$' && text.substr(index + 1).take_while(llvm::isDigit).empty())
      escaped += '$';
  }
  return escaped;
}

static Values lower(PtxBuilder &b, simt::InlinePtxOp op) {
  SmallVector<StringRef> letters = op.splitConstraints();
  SmallVector<std::string> constraints;
  SmallVector<Type> types;
  for (StringRef letter : ArrayRef(letters).take_front(op.getNumResults())) {
    types.push_back(getRegisterType(b, letter));
    constraints.push_back(("=" + letter).str());
  }
  Values inputs;
  for (auto [letter, input] :
       llvm::zip(llvm::drop_begin(letters, types.size()), op.getInputs())) {
    unsigned result = 0;
    bool isTied = llvm::to_integer(letter, result, 10);
    constraints.push_back(isTied ? std::to_string(result) : letter.str());
    Type type = isTied ? types[result] : getRegisterType(b, letter);
    inputs.push_back(letter == "n" ? input : reinterpret(b, input, type));
  }
  if (!op.getPure())
    constraints.emplace_back("~{memory}");
  Value bundle = b.emitAssembly(escapeText(op.getText()), constraints, types,
                                inputs, !op.getPure());
  Values outputs = bundle ? b.unbundle(bundle) : Values();
  for (auto [output, type] : llvm::zip(outputs, op.getResultTypes()))
    output = reinterpret(b, output, type);
  return outputs;
}

LogicalResult ptx::checkImmediates(simt::InlinePtxOp op) {
  SmallVector<StringRef> letters = op.splitConstraints();
  for (auto [letter, input] :
       llvm::zip(llvm::drop_begin(letters, op.getNumResults()), op.getInputs()))
    if (letter == "n" && !matchPattern(input, m_Constant()))
      return op.emitError("an input with the constraint 'n' must be a "
                          "constant");
  return success();
}

Lowered ptx::lowerForeignOp(PtxBuilder &b, Operation *op) {
  using namespace simt;
  return llvm::TypeSwitch<Operation *, Lowered>(op)
      .Case<PrintOp, AssertOp, ExitOp, ExternCallOp, InlinePtxOp>(
          [&](auto typed) { return lower(b, typed); })
      .Default(std::nullopt);
}
