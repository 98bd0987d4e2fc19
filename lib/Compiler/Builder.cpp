// The IR builder that front ends call.

#include "smalti/Compiler/Builder.h"

#include "ModuleImpl.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"
#include "llvm/ADT/StringMap.h"

#include <atomic>

using namespace mlir;

namespace smalti {

/// Each builder numbers its values within a range of 2^32 of its own.
static Builder::ValueId reserveValueIds() {
  static std::atomic<Builder::ValueId> builders = 0;
  return ++builders << 32;
}

struct Builder::Impl {
  Impl()
      : context(&module.getImpl().context),
        handler(std::in_place, context,
                [this](Diagnostic &diagnostic) { record(diagnostic); }) {
    context->loadDialect<arith::ArithDialect>();
  }
  ~Impl() { dropLooseBlocks(); }

  void record(Diagnostic &diagnostic) {
    Message &message = errors.emplace_back();
    message.text = diagnostic.str();
    if (auto place = diagnostic.getLocation()->findInstanceOf<FileLineColLoc>())
      message.callChain.push_back(
          {place.getFilename().str(), place.getLine(), place.getColumn()});
  }

  Location findLocation(LocationId id) {
    if (id < locations.size())
      return locations[id];
    emitError(UnknownLoc::get(context), "there is no such location");
    return UnknownLoc::get(context);
  }

  /// A block can be added to, or be given to an op, only while it is loose.
  Block *findBlock(BlockId id, Location location) {
    if (id < looseBlocks.size() && looseBlocks[id])
      return looseBlocks[id].get();
    emitError(location, "the block is unknown, or belongs to an op already");
    return nullptr;
  }

  Value findValue(ValueId id, Location location) {
    if (id - firstValue < values.size())
      return values[id - firstValue];
    emitError(location, "a value of another kernel is used");
    return nullptr;
  }

  Type getType(StringRef text) {
    auto [entry, isNew] = types.try_emplace(text);
    if (isNew)
      entry->second = parseType(text, context);
    return entry->second;
  }

  DictionaryAttr getAttributes(StringRef text) {
    auto [entry, isNew] = dictionaries.try_emplace(text);
    if (isNew)
      entry->second = dyn_cast_if_present<DictionaryAttr>(
          parseAttribute(("{" + text + "}").str(), context));
    return entry->second;
  }

  std::optional<RegisteredOperationName> findOp(StringRef name,
                                                Location location) {
    context->getOrLoadDialect(name.split('.').first);
    auto found = RegisteredOperationName::lookup(name, context);
    if (!found)
      emitError(location, "there is no op ") << name;
    return found;
  }

  ValueId getNextValue() const { return firstValue + values.size(); }

  ValueId addValues(ValueRange added) {
    ValueId first = getNextValue();
    llvm::append_range(values, added);
    return first;
  }

  void dropLooseBlocks() {
    for (std::unique_ptr<Block> &block : looseBlocks)
      if (block)
        block->dropAllReferences();
    for (std::unique_ptr<Block> &block : looseBlocks)
      if (block)
        block->dropAllDefinedValueUses();
    looseBlocks.clear();
  }

  Module module;
  MLIRContext *context;
  /// Once it holds one, nothing more is built.
  std::vector<Message> errors;
  std::optional<ScopedDiagnosticHandler> handler;
  ValueId firstValue = reserveValueIds();
  std::vector<Value> values;
  std::vector<Location> locations;
  std::vector<std::unique_ptr<Block>> looseBlocks;
  llvm::StringMap<Type> types;
  llvm::StringMap<DictionaryAttr> dictionaries;
};

Builder::Builder() : impl(std::make_unique<Impl>()) {}
Builder::~Builder() = default;

Builder::LocationId Builder::getLocation(std::string_view file, unsigned line,
                                         unsigned column,
                                         std::optional<LocationId> caller) {
  Location location = FileLineColLoc::get(impl->context, file, line, column);
  if (caller)
    location = CallSiteLoc::get(location, impl->findLocation(*caller));
  impl->locations.push_back(location);
  return impl->locations.size() - 1;
}

Builder::BlockId Builder::createBlock() {
  impl->looseBlocks.push_back(std::make_unique<Block>());
  return impl->looseBlocks.size() - 1;
}

Builder::ValueId Builder::getNextValue() const { return impl->getNextValue(); }

Builder::ValueId Builder::addArgument(BlockId block, std::string_view type,
                                      LocationId location) {
  Location place = impl->findLocation(location);
  Block *owner = impl->findBlock(block, place);
  Type parsed = impl->getType(type);
  if (!impl->errors.empty())
    return getNextValue();
  return impl->addValues(owner->addArgument(parsed, place));
}

Builder::ValueId Builder::create(BlockId block, std::string_view name,
                                 std::span<const ValueId> operands,
                                 std::span<const std::string_view> resultTypes,
                                 std::string_view attributes,
                                 std::span<const BlockId> regions,
                                 LocationId location) {
  Location place = impl->findLocation(location);
  std::optional<RegisteredOperationName> opName = impl->findOp(name, place);
  DictionaryAttr dictionary = impl->getAttributes(attributes);
  if (!impl->errors.empty())
    return getNextValue();

  OperationState state(place, *opName);
  state.addAttributes(dictionary.getValue());
  for (ValueId operand : operands)
    state.operands.push_back(impl->findValue(operand, place));
  for (std::string_view type : resultTypes)
    state.types.push_back(impl->getType(type));
  for (BlockId region : regions)
    if (impl->findBlock(region, place))
      state.addRegion()->push_back(impl->looseBlocks[region].release());
  Block *parent = impl->findBlock(block, place);
  if (!impl->errors.empty()) {
    // `values` points into the regions, so they must outlive `state`.
    for (std::unique_ptr<Region> &region : state.regions)
      impl->looseBlocks.emplace_back(
          region->getBlocks().remove(region->begin()));
    return getNextValue();
  }

  Operation *op = Operation::create(state);
  parent->push_back(op);
  return impl->addValues(op->getResults());
}

Builder::ValueId
Builder::createConstant(BlockId block, std::string_view type,
                        std::variant<std::int64_t, double> value,
                        LocationId location) {
  Location place = impl->findLocation(location);
  Block *parent = impl->findBlock(block, place);
  Type parsed = impl->getType(type);
  if (!impl->errors.empty())
    return getNextValue();

  TypedAttr attribute;
  if (isa<FloatType>(parsed) && std::holds_alternative<double>(value)) {
    attribute = FloatAttr::get(parsed, std::get<double>(value));
  } else if (isa<IntegerType>(parsed) &&
             std::holds_alternative<std::int64_t>(value)) {
    APInt bits(64, std::get<std::int64_t>(value), /*isSigned=*/true);
    attribute = IntegerAttr::get(
        parsed, bits.sextOrTrunc(parsed.getIntOrFloatBitWidth()));
  } else {
    emitError(place, "the constant is not of the type ") << parsed;
    return getNextValue();
  }
  OpBuilder builder(impl->context);
  builder.setInsertionPointToEnd(parent);
  return impl->addValues(
      arith::ConstantOp::create(builder, place, attribute).getResult());
}

Builder::Result Builder::finish(BlockId body, std::string_view attributes) {
  std::unique_ptr<Impl> done = std::move(impl);
  ModuleOp module = *done->module.getImpl().op;
  Block *ops = done->findBlock(body, module.getLoc());
  DictionaryAttr dictionary = done->getAttributes(attributes);
  if (!done->errors.empty())
    return {std::nullopt, std::move(done->errors)};

  module->setAttrs(dictionary);
  module.getBody()->getOperations().splice(module.getBody()->end(),
                                           ops->getOperations());
  // The verifier also rejects any use of a value of a loose block.
  if (failed(verify(module)))
    return {std::nullopt, std::move(done->errors)};
  done->dropLooseBlocks();
  done->handler.reset();
  return {std::move(done->module), {}};
}

} // namespace smalti
