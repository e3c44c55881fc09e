#pragma once

// PTX that the driver has compiled for a card. Programs with equal kernels share the result.

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "runtime/cuda/driver.h"

namespace tenuto::runtime::cuda {

class Module {
 public:
  Module(CUcontext context, const std::string& ptx);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  // `shared_bytes` is the most dynamic shared memory that a launch will ask for.
  CUfunction Function(const char* name, int64_t shared_bytes = 0) const;

 private:
  CUcontext context_;
  CUmodule handle_ = nullptr;
};

// The context must be current.
class Modules {
 public:
  // For a generated kernel, which is unloaded with its last owner.
  std::shared_ptr<const Module> Load(CUcontext context, const std::string& ptx);
  // For one of the library's own, which stays.
  CUfunction Builtin(CUcontext context, std::string_view ptx, const char* name,
                     int64_t shared_bytes = 0);

 private:
  std::mutex mutex_;
  absl::flat_hash_map<std::string, std::weak_ptr<const Module>> generated_;
  size_t sweep_at_ = 0;
  absl::flat_hash_map<const char*, std::unique_ptr<Module>> builtin_;
  absl::flat_hash_map<std::pair<const char*, std::string_view>, CUfunction> builtin_functions_;
};

}  // namespace tenuto::runtime::cuda
