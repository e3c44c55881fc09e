#include "codegen/llvm/cpu/x86.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/SourceMgr.h"
#include "runtime/cpu/isa.h"
#include "runtime/cpu/loaded_code.h"
#include "tenuto/error.h"

// What LLVM was using at a fatal error cannot be destroyed.
extern "C" const char* __lsan_default_suppressions() { return "leak:libLLVM"; }  // NOLINT

namespace tenuto::codegen {
namespace {

using runtime::Isa;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

template <typename Use>
auto WithModule(const std::string& text, Isa isa, Use use) {
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  const std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(text, error, context);
  if (module == nullptr) throw std::invalid_argument(error.getMessage().str());
  return use(*module, TargetNamed(Name(isa)));
}

class Loaded {
 public:
  explicit Loaded(runtime::CodeImage image)
      : images_{std::make_shared<runtime::CodeImage>(std::move(image))} {}
  void* Find(const std::string& function) const { return code_.Find(images_, function); }

 private:
  std::vector<runtime::CodeImagePtr> images_;
  runtime::LoadedCode code_{images_};
};

std::shared_ptr<const Loaded> LoadText(const std::string& text, Isa isa = Isa::kSse2) {
  return std::make_shared<Loaded>(WithModule(text, isa, X86Image));
}

std::shared_ptr<const Loaded> LoadConstant(int value) {
  return LoadText("define i32 @f() { ret i32 " + std::to_string(value) + " }");
}

int Call(const std::shared_ptr<const Loaded>& code) {
  return reinterpret_cast<int (*)()>(code->Find("f"))();
}

TEST(CodeGeneratorTest, ModulesMayShareNamesAndAreFreedApart) {
  std::shared_ptr<const Loaded> one = LoadConstant(1);
  const std::shared_ptr<const Loaded> two = LoadConstant(2);
  EXPECT_EQ(Call(one), 1);
  one.reset();
  EXPECT_EQ(Call(two), 2);
  EXPECT_THAT([&] { two->Find("g"); }, ThrowsMessage<Error>(HasSubstr("no function 'g'")));
}

TEST(CodeGeneratorTest, ResolvesWhatLlvmLowersToCalls) {
  const std::string text = R"(
    define float @f(float %x) {
      %fused = call float @llvm.fma.f32(float %x, float %x, float %x)
      %whole = call float @llvm.roundeven.f32(float %fused)
      %rest = frem float %whole, 5.0
      ret float %rest
    })";
  for (const Isa isa : runtime::SupportedIsas()) {
    EXPECT_EQ(reinterpret_cast<float (*)(float)>(LoadText(text, isa)->Find("f"))(2.5F), 4.0F);
  }
}

TEST(CodeGeneratorTest, UsesTheRegistersOfEachIsaAndNeverContracts) {
  const std::string text = R"(
    define void @f(ptr %p) {
      %x = load <16 x float>, ptr %p
      %square = fmul <16 x float> %x, %x
      %sum = fadd <16 x float> %square, %x
      store <16 x float> %sum, ptr %p
      ret void
    })";
  EXPECT_THAT(WithModule(text, Isa::kSse2, X86Assembly),
              AllOf(HasSubstr("xmm"), Not(HasSubstr("ymm"))));
  EXPECT_THAT(WithModule(text, Isa::kAvx2, X86Assembly),
              AllOf(HasSubstr("ymm"), Not(HasSubstr("zmm"))));
  EXPECT_THAT(WithModule(text, Isa::kAvx512, X86Assembly),
              AllOf(HasSubstr("zmm"), Not(HasSubstr("fmadd"))));
}

TEST(CodeGeneratorTest, FailuresAreErrorsThatLeaveItUsable) {
  const auto expect_error = [](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { LoadText(text); }, ThrowsMessage<Error>(HasSubstr(cause)));
    EXPECT_EQ(Call(LoadConstant(3)), 3);
  };
  expect_error("declare void @unknown() define void @f() { call void @unknown() ret void }",
               "unknown");
  expect_error("define i32 @f() { %x = add i32 %x, 1 ret i32 %x }", "invalid LLVM IR");
  // LLVM counts an instruction that the target lacks as fatal.
  expect_error(
      "define i32 @f(i32 %x) { %y = call i32 @llvm.x86.bmi.pext.32(i32 %x, i32 %x) ret i32 %y }",
      "Cannot select");
}

TEST(CodeGeneratorTest, LlvmThrowsWhenItRunsOutOfMemory) {
  LoadConstant(1);
  EXPECT_THROW(llvm::report_bad_alloc_error("none is left"), std::bad_alloc);
  EXPECT_EQ(Call(LoadConstant(3)), 3);
}

TEST(CodeGeneratorTest, ThreadsCompileSideBySide) {
  std::vector<std::jthread> threads(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads[thread] = std::jthread([thread] {
      for (int value = 10 * thread; value < 10 * (thread + 1); ++value) {
        EXPECT_EQ(Call(LoadConstant(value)), value);
      }
    });
  }
}

void ExitWhileAnotherThreadCompiles() {
  static std::atomic<int> compiled = 0;
  std::thread([] {
    try {
      while (true) compiled += Call(LoadConstant(1));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("exiting"));
    }
  }).detach();
  while (compiled < 3) std::this_thread::yield();
  std::exit(7);
}

TEST(CodeGeneratorDeathTest, ExitWaitsForACompilation) {
  EXPECT_EXIT(ExitWhileAnotherThreadCompiles(), testing::ExitedWithCode(7), "");
}

}  // namespace
}  // namespace tenuto::codegen
