// Tests loading host objects, good and bad.

#include "smalti/Target/Host/Loader.h"
#include "emulator/Emulator.h"
#include "smalti/Compiler/Compiler.h"

#include <gmock/gmock.h>

#include <thread>

using namespace smalti;
using host::LoadedKernel;
using testing::HasSubstr;

/// A kernel that has the name of the libm function that it calls.
static std::string compileExp() {
  CompileOptions options;
  options.target = Target::Host;
  options.arch = "sm_90";
  CompileResult result = compile(R"(
    func.func @exp(%p: !llvm.ptr<1>, %x: f16)
        attributes {simt.kernel = #simt.launch<threads = 32>} {
      %wide = arith.extf %x : f16 to f64
      %y = math.exp %wide : f64
      simt.store %y, %p : f64
      return
    })",
                                 "exp.mlir", options);
  EXPECT_TRUE(result.succeeded);
  return result.binary;
}

static std::string getError(std::string_view object, std::string_view name,
                            LoadedKernel::Resolver resolve = emu::findSymbol) {
  std::string error;
  EXPECT_EQ(LoadedKernel::load(object, name, resolve, error), nullptr);
  return error;
}

TEST(HostLoader, ThreadsCompileLoadAndRunAtOnce) {
  std::vector<std::jthread> threads;
  for (int i = 0; i < 4; ++i)
    threads.emplace_back([] {
      std::string error;
      auto kernel =
          LoadedKernel::load(compileExp(), "exp", emu::findSymbol, error);
      ASSERT_NE(kernel, nullptr) << error;
      double result = 0, *pointer = &result;
      uint16_t one = 0x3c00;
      void *parameters[] = {&pointer, &one};
      EXPECT_FALSE(emu::launch({kernel->getEntry(), parameters}));
      EXPECT_DOUBLE_EQ(result, std::exp(1.0));
    });
}

TEST(HostLoader, SaysWhatIsWrong) {
  std::string object = compileExp();
  EXPECT_THAT(getError(object, "log"), HasSubstr("smalti.kernel.log"));
  EXPECT_THAT(
      getError(object, "exp", [](const char *) -> void * { return nullptr; }),
      HasSubstr("smalti.emu.storeGlobal"));
  EXPECT_THAT(getError("not an object", "exp"), HasSubstr("cannot load"));
  EXPECT_THAT(getError(object.substr(0, 100), "exp"), HasSubstr("cannot load"));
}
