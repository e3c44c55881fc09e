#include "tests/support/engines.h"

#include <ostream>
#include <vector>

#include "base/settings.h"
#include "lazy/debug/inspect.h"
#include "runtime/devices.h"
#include "tests/support/sealed_device.h"

namespace tenuto::test {
namespace {

bool interpreting = false;

void SwitchTo(runtime::Isa isa, runtime::Device& device) {
  if (isa == runtime::ActiveIsa() && &device == &runtime::DefaultDevice()) return;
  runtime::SetDefaultDevice(device);
  runtime::SetActiveIsa(isa);
  lazy::ClearGraphCache();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Engine& engine) {
  if (engine.is_gpu) return out << "gpu";
  if (engine.is_sealed) return out << "sealed";
  return out << (engine.isa ? runtime::Name(*engine.isa) : "interpreter");
}

bool IsOnGpu() { return runtime::CudaIndexIn(base::Setting("TENUTO_DEVICE")).value_or(-1) >= 0; }

std::vector<Engine> AllEngines() {
  if (IsOnGpu()) return {{.isa = runtime::ActiveIsa(), .is_gpu = true}};
  std::vector<Engine> engines = {Engine{}};
  for (const runtime::Isa isa : runtime::SupportedIsas()) engines.push_back({isa});
  engines.push_back({engines.back().isa, /*is_sealed=*/true});
  return engines;
}

void EngineTest::SetUp() {
  if (GetParam().is_gpu) return;
  interpreting = !GetParam().isa;
  SwitchTo(GetParam().isa.value_or(previous_isa_),
           GetParam().is_sealed ? SealedDevice() : runtime::Host());
}

void EngineTest::TearDown() {
  if (GetParam().is_gpu) return;
  interpreting = false;
  SwitchTo(previous_isa_, runtime::Host());
}

ir::Array Interpreted(const Tensor& tensor) {
  const lazy::Snapshot snapshot = lazy::TakeSnapshot(tensor);
  return ir::Interpret(snapshot.graph, snapshot.inputs).front();
}

ir::Array Evaluate(const Tensor& tensor) {
  return interpreting ? Interpreted(tensor) : lazy::Read(tensor);
}

}  // namespace tenuto::test
