#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <random>
#include <utility>
#include <vector>

namespace tenuto::fuzz {

// Random choices that depend on the seed alone, which the standard distributions do not promise.
class Dice {
 public:
  explicit Dice(uint64_t seed) : engine_(seed) {}

  int64_t Below(int64_t limit) { return static_cast<int64_t>(engine_() % limit); }
  bool OneIn(int64_t odds) { return Below(odds) == 0; }

  template <typename List>
  auto Among(const List& list) {
    return std::data(list)[Below(std::ssize(list))];
  }
  template <typename T>
  T Among(std::initializer_list<T> list) {
    return Among(std::vector(list));
  }

  template <typename T>
  void Shuffle(std::vector<T>& list) {
    for (int64_t i = std::ssize(list); i > 1; --i) std::swap(list[i - 1], list[Below(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace tenuto::fuzz
