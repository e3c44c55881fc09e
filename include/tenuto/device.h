#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace tenuto {

enum class DeviceType : uint8_t { kCPU, kCUDA };
inline constexpr DeviceType kCPU = DeviceType::kCPU;
inline constexpr DeviceType kCUDA = DeviceType::kCUDA;

// Where a tensor lives, and where its ops run. Naming a GPU does not start it.
class Device {
 public:
  constexpr Device(DeviceType type, int index = 0) : type_(type), index_(index) {}
  // "cpu", "cuda" or "cuda:1". Throws Error for anything else.
  explicit Device(std::string_view name);

  DeviceType type() const { return type_; }
  int index() const { return index_; }
  bool is_cuda() const { return type_ == kCUDA; }
  std::string str() const;

  bool operator==(const Device&) const = default;

 private:
  DeviceType type_;
  int index_;
};

std::ostream& operator<<(std::ostream& out, const Device& device);

// Where new tensors go: the device that TENUTO_DEVICE names, or else the CPU.
Device get_default_device();

namespace cuda {

// 0 if there is no driver or no card.
int device_count();
inline bool is_available() { return device_count() > 0; }
// Gives the memory that Tenuto keeps for reuse on each GPU back to the driver.
void empty_cache();

}  // namespace cuda

// Whether float scatters on a GPU add in a fixed order. That is far slower than atomic additions,
// whose last bits vary from run to run. TENUTO_DETERMINISTIC sets the default, which is off.
void use_deterministic_algorithms(bool enabled);

}  // namespace tenuto
#pragma GCC visibility pop
