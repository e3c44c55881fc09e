#include "tests/support/engines.h"

#include <ostream>
#include <vector>

#include "lazy/inspect.h"

namespace tenuto::test {
namespace {

bool interpreting = false;

void SwitchTo(runtime::Isa isa) {
  if (isa == runtime::ActiveIsa()) return;
  runtime::SetActiveIsa(isa);
  lazy::ClearGraphCache();
}

}  // namespace

std::ostream& operator<<(std::ostream& out, const Engine& engine) {
  return out << (engine.isa ? runtime::Name(*engine.isa) : "interpreter");
}

std::vector<Engine> AllEngines() {
  std::vector<Engine> engines = {Engine{}};
  for (const runtime::Isa isa : runtime::SupportedIsas()) engines.push_back({isa});
  return engines;
}

void EngineTest::SetUp() {
  interpreting = !GetParam().isa;
  SwitchTo(GetParam().isa.value_or(previous_isa_));
}

void EngineTest::TearDown() {
  interpreting = false;
  SwitchTo(previous_isa_);
}

ir::Array Interpreted(const Tensor& tensor) {
  const lazy::Snapshot snapshot = lazy::TakeSnapshot(tensor);
  return ir::Interpret(snapshot.graph, snapshot.inputs).front();
}

ir::Array Evaluate(const Tensor& tensor) {
  return interpreting ? Interpreted(tensor) : lazy::Read(tensor);
}

}  // namespace tenuto::test
