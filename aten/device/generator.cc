#include "aten/device/generator.h"

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "runtime/host/generator.h"

namespace tenuto::aten_device {

Generator Generator::OfProcess() {
  Generator handle;
  handle.generator_ = {std::shared_ptr<void>(), &runtime::Generator::OfProcess()};
  return handle;
}

Generator Generator::New() {
  Generator handle;
  handle.generator_ = std::make_shared<runtime::Generator>();
  return handle;
}

void Generator::Seed(uint64_t seed) const { generator_->Seed(seed); }
uint64_t Generator::seed() const { return generator_->seed(); }
std::string Generator::State() const { return generator_->State(); }
void Generator::SetState(std::string_view state) const { generator_->SetState(state); }

}  // namespace tenuto::aten_device
