// Links a host object into this process with ORC.

#include "smalti/Target/Host/Loader.h"

#include "emulator/Abi.h"

#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

using namespace llvm;
using namespace llvm::orc;
using smalti::host::LoadedKernel;

namespace {
class EmulatorSymbols : public DefinitionGenerator {
public:
  explicit EmulatorSymbols(LoadedKernel::Resolver resolve) : resolve(resolve) {}

  Error tryToGenerate(LookupState &, LookupKind, JITDylib &library,
                      JITDylibLookupFlags,
                      const SymbolLookupSet &wanted) override {
    SymbolMap found;
    for (const auto &[name, flags] : wanted)
      if (void *address = resolve((*name).str().c_str()))
        found[name] = {ExecutorAddr::fromPtr(address),
                       JITSymbolFlags::Exported};
    if (found.empty())
      return Error::success();
    return library.define(absoluteSymbols(std::move(found)));
  }

private:
  LoadedKernel::Resolver resolve;
};

/// Each kernel has a session to itself, so no state is shared between them.
class OrcKernel : public LoadedKernel {
public:
  explicit OrcKernel(std::unique_ptr<ExecutorProcessControl> process)
      : session(std::move(process)), linker(session) {
    session.setErrorReporter(
        [this](Error error) { causes += toString(std::move(error)) + "; "; });
  }
  ~OrcKernel() override { consumeError(session.endSession()); }

  const void *getEntry() const override { return entry; }

  Error link(StringRef object, StringRef name, Resolver resolve) {
    JITDylib &library = session.createBareJITDylib("kernel");
    auto libm = DynamicLibrarySearchGenerator::Load("libm.so.6", '\0');
    if (!libm)
      return libm.takeError();
    library.addGenerator(std::make_unique<EmulatorSymbols>(resolve));
    library.addGenerator(std::move(*libm));
    if (Error error =
            linker.add(library, MemoryBuffer::getMemBufferCopy(object)))
      return error;
    Expected<ExecutorSymbolDef> descriptor = session.lookup(
        {&library}, (smalti::emu::descriptorPrefix + name).str());
    if (!descriptor)
      return createStringError(causes + toString(descriptor.takeError()));
    entry = descriptor->getAddress().toPtr<const void *>();
    return Error::success();
  }

private:
  std::string causes;
  ExecutionSession session;
  ObjectLinkingLayer linker;
  const void *entry = nullptr;
};
} // namespace

std::unique_ptr<LoadedKernel> LoadedKernel::load(std::string_view object,
                                                 std::string_view name,
                                                 Resolver resolve,
                                                 std::string &error) {
  auto fail = [&](Error cause) {
    error = "cannot load the kernel: " + toString(std::move(cause));
    return nullptr;
  };
  auto process = SelfExecutorProcessControl::Create();
  if (!process)
    return fail(process.takeError());
  auto kernel = std::make_unique<OrcKernel>(std::move(*process));
  if (Error cause = kernel->link(object, name, resolve))
    return fail(std::move(cause));
  return kernel;
}
