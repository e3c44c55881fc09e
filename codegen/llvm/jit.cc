#include "codegen/llvm/jit.h"

#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "base/locks.h"
#include "base/settings.h"
#include "codegen/llvm/jit_image.h"
#include "codegen/llvm/jit_perf_map.h"
#include "llvm-c/Target.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/Core.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Target/TargetMachine.h"
#include "runtime/external_functions.h"
#include "runtime/isa.h"
#include "tenuto/error.h"

namespace tenuto::codegen {
namespace {

namespace orc = llvm::orc;
using runtime::Isa;

constexpr const char* kTriple = "x86_64-unknown-linux-gnu";
constexpr const char* kProcessors[] = {"x86-64", "x86-64-v3", "x86-64-v4"};

// What LLVM has reported on this thread while it worked for Tenuto. Null at other times.
constinit thread_local std::string* reported_errors = nullptr;

[[noreturn]] void Fail(const std::string& cause) {
  throw Error("compile: " + (reported_errors == nullptr ? "" : *reported_errors) + cause);
}

void Check(llvm::Error error) {
  if (error) Fail(llvm::toString(std::move(error)));
}

template <typename T>
T Unwrap(llvm::Expected<T> result) {
  Check(result.takeError());
  return std::move(*result);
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

// What all compilations share. It is never destroyed, so code may be run and freed during exit.
class Jit {
 public:
  static Jit& Get() {
    static Jit* const jit = new Jit;
    return *jit;
  }

  // Marks a stretch of work inside LLVM, which fork and exit wait for.
  class Activity {
   public:
    Activity() {
      Jit& jit = Get();
      const std::scoped_lock lock(jit.mutex_);
      const bool exiting = jit.exiting_thread_ != std::thread::id();
      if (exiting && jit.exiting_thread_ != std::this_thread::get_id()) {
        Fail("the process is exiting");
      }
      ++jit.activities_;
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
  std::unique_ptr<llvm::TargetMachine> BorrowMachine(Isa isa) {
    const std::scoped_lock lock(mutex_);
    auto& idle = idle_machines_[static_cast<int>(isa)];
    if (idle.empty()) return NewMachine(isa);
    std::unique_ptr<llvm::TargetMachine> machine = std::move(idle.back());
    idle.pop_back();
    return machine;
  }

  void ReturnMachine(Isa isa, std::unique_ptr<llvm::TargetMachine> machine) {
    const std::scoped_lock lock(mutex_);
    idle_machines_[static_cast<int>(isa)].push_back(std::move(machine));
  }

  // Each module gets a library of its own, so that names need not be unique.
  orc::JITDylib& NewLibrary() {
    const std::scoped_lock lock(mutex_);
    // Exit runs its handlers last in, first out, and LLVM makes some statics on first use.
    if (libraries_ < 2) std::atexit(StopOtherThreads);
    // The names of freed kernels stay in the pool until it is told.
    if (libraries_ % 256 == 0) session_.getSymbolStringPool()->clearDeadEntries();
    orc::JITDylib& library = session_.createBareJITDylib(std::to_string(libraries_++));
    library.addToLinkOrder(externals_);
    return library;
  }

  orc::ExecutionSession& session() { return session_; }
  orc::ObjectLinkingLayer& linker() { return linker_; }

 private:
  Jit()
      : session_(Unwrap(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_),
        externals_(session_.createBareJITDylib("externals")) {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    llvm::install_fatal_error_handler(OnFatalError);
    llvm::install_bad_alloc_error_handler(OnBadAlloc);
    session_.setErrorReporter([](llvm::Error error) { Report(llvm::toString(std::move(error))); });

    orc::SymbolMap symbols;
    for (const runtime::ExternalFunction& function : runtime::ExternalFunctions()) {
      symbols[session_.intern(function.name)] = {orc::ExecutorAddr::fromPtr(function.address),
                                                 llvm::JITSymbolFlags::Exported};
    }
    Check(externals_.define(orc::absoluteSymbols(std::move(symbols))));

    base::ReplaceAtFork(
        base::Lock::kLlvm, [] { Get().LockWhenIdle().release(); }, [] { Get().mutex_.unlock(); });
    std::atexit(StopOtherThreads);
  }

  static std::unique_ptr<llvm::TargetMachine> NewMachine(Isa isa) {
    const llvm::Triple triple(kTriple);
    std::string error;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
    if (target == nullptr) Fail(error);
    llvm::TargetOptions options;
    options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
    // Level None spills most values, and Default is slower to give the same code.
    return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
        triple, kProcessors[static_cast<int>(isa)], "", options, llvm::Reloc::PIC_,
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
    Jit& jit = Get();
    {
      const std::scoped_lock lock(jit.mutex_);
      jit.exiting_thread_ = std::this_thread::get_id();
    }
    if (reported_errors == nullptr) jit.LockWhenIdle();
  }

  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
  orc::JITDylib& externals_;

  std::mutex& mutex_ = base::MutexOf(base::Lock::kLlvm);
  std::array<std::vector<std::unique_ptr<llvm::TargetMachine>>, 3> idle_machines_;
  int64_t libraries_ = 0;
  int activities_ = 0;
  std::thread::id exiting_thread_;
};

void Prepare(llvm::Module& module, const llvm::TargetMachine& machine) {
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  module.getContext().setDiagnosticHandler(std::make_unique<DiagnosticCollector>());
  for (llvm::Function& function : module) {
    if (function.isDeclaration()) continue;
    function.setDoesNotThrow();
    // Left alone, LLVM splits 512-bit vectors in two.
    function.addFnAttr("prefer-vector-width", "512");
    function.addFnAttr("min-legal-vector-width", "512");
  }
  if (!base::IsOn(base::Switch::kVerify)) return;
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  if (llvm::verifyModule(module, &stream)) Fail("invalid LLVM IR: " + faults);
}

std::string Compile(llvm::Module& module, Isa isa, llvm::CodeGenFileType file_type) {
  std::unique_ptr<llvm::TargetMachine> machine = Jit::Get().BorrowMachine(isa);
  Prepare(module, *machine);
  llvm::SmallString<0> output;
  llvm::raw_svector_ostream stream(output);
  auto passes = std::make_unique<llvm::legacy::PassManager>();
  if (machine->addPassesToEmitFile(*passes, stream, nullptr, file_type)) {
    Fail("LLVM cannot generate code for x86-64");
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
  Jit::Get().ReturnMachine(isa, std::move(machine));
  if (!reported_errors->empty()) Fail("code generation failed");
  return std::string(output);
}

class Library final : public LoadedCode {
 public:
  Library() : library_(Jit::Get().NewLibrary()) {}
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  ~Library() override {
    try {
      const Jit::Activity activity;
      llvm::consumeError(Jit::Get().session().removeJITDylib(library_));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): exit frees the code
    }
  }

  // Links at once, so that a missing symbol is reported here.
  void Link(const std::string& object, const std::vector<std::string>& functions) {
    object_ = object;
    orc::ExecutionSession& session = Jit::Get().session();
    Check(Jit::Get().linker().add(library_, llvm::MemoryBuffer::getMemBufferCopy(object)));
    orc::SymbolLookupSet wanted;
    for (const std::string& name : functions) wanted.add(session.intern(name));
    const auto order =
        orc::makeJITDylibSearchOrder(&library_, orc::JITDylibLookupFlags::MatchAllSymbols);
    for (const auto& [name, symbol] : Unwrap(session.lookup(order, std::move(wanted)))) {
      addresses_[*name] = symbol.getAddress().toPtr<void*>();
    }
  }

  void* Find(const std::string& function) const override {
    void* address = addresses_.lookup(function);
    if (address == nullptr) Fail("the module has no function '" + function + "'");
    return address;
  }

  runtime::CodeImage Image() const override { return ImageOf(object_); }

 private:
  orc::JITDylib& library_;
  std::string object_;
  llvm::StringMap<void*> addresses_;
};

}  // namespace

std::shared_ptr<const LoadedCode> Load(llvm::Module& module, Isa isa) {
  std::shared_ptr<Library> library;  // outlives the activity, since freeing it starts another
  const Jit::Activity activity;
  std::vector<std::string> functions;
  for (const llvm::Function& function : module) {
    if (function.isDeclaration() || function.hasLocalLinkage()) continue;
    functions.push_back(function.getName().str());
  }
  const std::string object = Compile(module, isa, llvm::CodeGenFileType::ObjectFile);
  library = std::make_shared<Library>();
  library->Link(object, functions);
  AddToPerfMap(object, *library);
  return library;
}

std::string Assembly(llvm::Module& module, Isa isa) {
  const Jit::Activity activity;
  return Compile(module, isa, llvm::CodeGenFileType::AssemblyFile);
}

}  // namespace tenuto::codegen
