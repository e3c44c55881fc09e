#include "tenuto/profile.h"

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "nlohmann/json.hpp"
#include "runtime/debug/profiler.h"

namespace tenuto {

struct Profile::Impl {
  runtime::Recording recording;
  std::vector<KernelProfile> slowest_first;
};

const std::vector<KernelProfile>& Profile::kernels() const { return impl_->slowest_first; }

std::string Profile::table() const {
  double total = 0;
  for (const KernelProfile& kernel : kernels()) total += kernel.seconds;
  std::string text =
      absl::StrFormat("%-26s %9s %10s %6s %8s %8s %10s %10s  %s\n", "kernel", "launches", "ms", "%",
                      "GB/s", "GFLOP/s", "work ms", "path ms", "ops");
  for (const KernelProfile& kernel : kernels()) {
    absl::StrAppendFormat(&text, "%-26s %9d %10.3f %6.1f %8.1f %8.1f %10.3f %10.3f  %s\n",
                          kernel.name, kernel.launches, 1e3 * kernel.seconds,
                          100 * kernel.seconds / total, kernel.bytes / kernel.seconds / 1e9,
                          kernel.flops / kernel.seconds / 1e9, 1e3 * kernel.work_seconds,
                          1e3 * kernel.longest_path_seconds, absl::StrJoin(kernel.ops, ", "));
  }
  return text;
}

std::string Profile::chrome_trace() const {
  const auto& [kernels, events] = impl_->recording;
  std::string text = "[";
  for (const runtime::Recording::Event& event : events) {
    const KernelProfile& kernel = kernels[event.kernel];
    const nlohmann::json entry = {
        {"name", kernel.name},
        {"ph", "X"},
        {"pid", getpid()},
        {"tid", event.thread},
        {"ts", 1e6 * event.start},
        {"dur", 1e6 * event.seconds},
        {"args", {{"ops", kernel.ops}, {"bytes", event.bytes}, {"flops", event.flops}}}};
    text += (&event == events.data() ? "\n" : ",\n") + entry.dump();
  }
  return text + "\n]\n";
}

void start_profile() { runtime::StartProfiling(); }

Profile stop_profile() {
  auto impl = std::make_shared<Profile::Impl>(runtime::StopProfiling());
  impl->slowest_first = impl->recording.kernels;
  std::ranges::stable_sort(impl->slowest_first, std::greater(), &KernelProfile::seconds);
  Profile profile;
  profile.impl_ = std::move(impl);
  return profile;
}

}  // namespace tenuto
