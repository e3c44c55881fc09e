#include "codegen/llvm/code_generator.h"

#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/locks.h"
#include "base/settings.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Target/TargetMachine.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

// What LLVM has reported on this thread while it worked for Tenuto. Null at other times.
constinit thread_local std::string* reported_errors = nullptr;

[[noreturn]] void Fail(const std::string& cause) {
  throw Error("compile: " + (reported_errors == nullptr ? "" : *reported_errors) + cause);
}

void Report(const std::string& message) {
  if (reported_errors != nullptr) *reported_errors += message + "; ";
}

// Without these three handlers, LLVM would end the process.
void OnFatalError(void* /*unused*/, const char* reason, bool /*crash_report*/) {
  if (reported_errors != nullptr) Fail(reason);
  llvm::errs() << "LLVM ERROR: " << reason << '\n';
}

void OnBadAlloc(void* /*unused*/, const char* /*reason*/, bool /*crash_report*/) {
  throw std::bad_alloc();
}

struct DiagnosticCollector : llvm::DiagnosticHandler {
  bool handleDiagnostics(const llvm::DiagnosticInfo& info) override {
    if (info.getSeverity() != llvm::DS_Error) return true;
    std::string message;
    llvm::raw_string_ostream stream(message);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    Report(message);
    return true;
  }
};

// What all compilations share. It is never destroyed, since other threads may use it during exit.
class Session {
 public:
  static Session& Get() {
    static Session* const session = new Session;
    return *session;
  }

  // Marks a stretch of work inside LLVM, which fork and exit wait for.
  class Activity {
   public:
    Activity() {
      Session& session = Get();
      const std::scoped_lock lock(session.mutex_);
      const bool exiting = session.exiting_thread_ != std::thread::id();
      if (exiting && session.exiting_thread_ != std::this_thread::get_id()) {
        Fail("the process is exiting");
      }
      ++session.activities_;
      reported_errors = &errors_;
    }
    Activity(const Activity&) = delete;
    Activity& operator=(const Activity&) = delete;
    ~Activity() {
      reported_errors = nullptr;
      const std::scoped_lock lock(Get().mutex_);
      --Get().activities_;
    }

   private:
    std::string errors_;
  };

  // A target machine serves one thread at a time, and is costly to warm up.
  std::unique_ptr<llvm::TargetMachine> BorrowMachine(const Target& target) {
    const std::scoped_lock lock(mutex_);
    auto& idle = idle_machines_[target.name];
    if (idle.empty()) return NewMachine(target);
    std::unique_ptr<llvm::TargetMachine> machine = std::move(idle.back());
    idle.pop_back();
    return machine;
  }

  void ReturnMachine(const Target& target, std::unique_ptr<llvm::TargetMachine> machine) {
    const std::scoped_lock lock(mutex_);
    idle_machines_[target.name].push_back(std::move(machine));
    // Exit runs its handlers last in, first out, and LLVM makes some statics on first use.
    if (finished_++ < 2) std::atexit(StopOtherThreads);
  }

 private:
  Session() {
    llvm::install_fatal_error_handler(OnFatalError);
    llvm::install_bad_alloc_error_handler(OnBadAlloc);
    base::ReplaceAtFork(
        base::Lock::kLlvm, [] { Get().LockWhenIdle().release(); }, [] { Get().mutex_.unlock(); });
    std::atexit(StopOtherThreads);
  }

  static std::unique_ptr<llvm::TargetMachine> NewMachine(const Target& target) {
    const llvm::Triple triple{std::string(target.triple)};
    std::string error;
    const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
    if (back_end == nullptr) Fail(error);
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    // Level None spills most values, and Default is slower to give the same code.
    return std::unique_ptr<llvm::TargetMachine>(
        back_end->createTargetMachine(triple, target.processor, "", options, llvm::Reloc::PIC_,
                                      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Less));
  }

  std::unique_lock<std::mutex> LockWhenIdle() {
    std::unique_lock lock(mutex_);
    while (activities_ > 0) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      lock.lock();
    }
    return lock;
  }

  // A thread left inside LLVM would crash when LLVM's statics are destroyed.
  static void StopOtherThreads() {
    Session& session = Get();
    {
      const std::scoped_lock lock(session.mutex_);
      session.exiting_thread_ = std::this_thread::get_id();
    }
    if (reported_errors == nullptr) session.LockWhenIdle();
  }

  std::mutex& mutex_ = base::MutexOf(base::Lock::kLlvm);
  std::map<std::string_view, std::vector<std::unique_ptr<llvm::TargetMachine>>> idle_machines_;
  int64_t finished_ = 0;
  int activities_ = 0;
  std::thread::id exiting_thread_;
};

void Prepare(llvm::Module& module, const llvm::TargetMachine& machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  module.getContext().setDiagnosticHandler(std::make_unique<DiagnosticCollector>());
  if (!base::IsOn(base::Switch::kVerify)) return;
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) Fail("invalid LLVM IR: " + faults);
}

}  // namespace

std::string GenerateCode(llvm::Module& module, const Target& target, CodeForm form) {
  const Session::Activity activity;
  const auto file_type = form == CodeForm::kObject ? llvm::CodeGenFileType::ObjectFile
                                                   : llvm::CodeGenFileType::AssemblyFile;
  std::unique_ptr<llvm::TargetMachine> machine = Session::Get().BorrowMachine(target);
  Prepare(module, *machine);
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  auto passes = std::make_unique<llvm::legacy::PassManager>();
  if (machine->addPassesToEmitFile(*passes, stream, nullptr, file_type)) {
    Fail("LLVM cannot generate code for " + std::string(target.name));
  }
  try {
    passes->run(module);
  } catch (...) {
    // A fatal error leaves the passes in no state to be destroyed.
    std::ignore = passes.release();
    std::ignore = machine.release();
    throw;
  }
  passes.reset();
  Session::Get().ReturnMachine(target, std::move(machine));
  if (!reported_errors->empty()) Fail("code generation failed");
  return std::string(output);
}

}  // namespace tenuto::codegen
