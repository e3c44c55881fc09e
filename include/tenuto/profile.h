#pragma once

// Where the time goes, kernel by kernel:
//
//   tn::start_profile();
//   model(x).const_data_ptr();
//   std::cout << tn::stop_profile().table();

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace tenuto {

// The totals of one kernel over all its launches.
struct KernelProfile {
  std::string name;
  std::vector<std::string> ops;  // the user's ops that it does some of, such as "softmax"
  int64_t launches = 0;
  double seconds = 0;
  double bytes = 0;  // of the tensors that it reads and writes, each counted once
  double flops = 0;  // a multiply-add counts 2, and any other op on an element 1
  // Processor time: of all threads together, and of the longest chain of tasks that must follow one
  // another. With a core for each thread, `seconds` is near the larger of that chain and the work
  // divided by the threads.
  double work_seconds = 0, longest_path_seconds = 0;
};

class Profile {
 public:
  // The slowest first.
  const std::vector<KernelProfile>& kernels() const;
  std::string table() const;
  // JSON for chrome://tracing or Perfetto, with an event for each of the first million launches.
  std::string chrome_trace() const;

 private:
  friend Profile stop_profile();
  struct Impl;
  Profile() = default;

  std::shared_ptr<const Impl> impl_;
};

// Times every launch, on any thread, until `stop_profile`. Each throws Error if called out of turn.
void start_profile();
Profile stop_profile();

}  // namespace tenuto
#pragma GCC visibility pop
