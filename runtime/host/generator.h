#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>

namespace tenuto::runtime {

// Until the first manual_seed. It is libtorch's.
constexpr uint64_t kDefaultSeed = 67280421310721;

// The source of the keys of random ops: see tenuto/random.h. Safe across threads.
class Generator {
 public:
  explicit Generator(uint64_t seed = kDefaultSeed)
      : seed_(seed), engine_(static_cast<uint32_t>(seed)) {}

  static Generator& OfProcess();

  void Seed(uint64_t seed) { Become(Generator(seed)); }
  uint64_t seed() const { return Snapshot().seed_; }
  std::string State() const;
  void SetState(std::string_view state);
  int64_t NextKey();

 private:
  Generator Snapshot() const;
  void Become(const Generator& other);

  uint64_t seed_;
  std::mt19937 engine_;
};

inline int64_t NextKey() { return Generator::OfProcess().NextKey(); }

}  // namespace tenuto::runtime
