// Keys are two draws each of a Mersenne Twister, because PyTorch's CPU generator is one. A function
// under torch.compile must take its keys from that generator, which is all that PyTorch saves and
// restores around it. So a seed gives the same keys there and here.

#include "runtime/host/generator.h"

#include <cstdint>
#include <cstring>
#include <locale>
#include <mutex>
#include <random>
#include <sstream>
#include <string>
#include <string_view>

#include "base/locks.h"
#include "tenuto/error.h"
#include "tenuto/random.h"

namespace tenuto {
namespace {

// A state is this line, then the seed and the engine as decimal text.
constexpr std::string_view kFormat = "tenuto.random 1\n";

struct Generator {
  explicit Generator(uint64_t seed) : seed(seed), engine(static_cast<uint32_t>(seed)) {}

  uint64_t seed;
  std::mt19937 engine;
};

Generator& TheGenerator() {
  static Generator generator(runtime::kDefaultSeed);
  return generator;
}

template <typename Action>
auto WithGenerator(const Action& action) {
  const std::scoped_lock lock(base::MutexOf(base::Lock::kGenerator));
  return action(TheGenerator());
}

// The PyTorch device once saved a seed and the number of keys taken since, with no version.
Generator FromUnversioned(std::string_view state) {
  uint64_t words[2];
  std::memcpy(words, state.data(), sizeof(words));
  const auto [seed, keys] = words;
  if (keys >> 32 != 0) throw Error("set_rng_state: this is not a state from get_rng_state");
  Generator generator(seed);
  generator.engine.discard(2 * keys);
  return generator;
}

Generator Parse(std::string_view state) {
  if (state.size() == 2 * sizeof(uint64_t) && state != kFormat) return FromUnversioned(state);
  if (!state.starts_with(kFormat)) {
    throw Error("set_rng_state: this is not a state from get_rng_state");
  }
  std::istringstream text(std::string(state.substr(kFormat.size())));
  text.imbue(std::locale::classic());
  Generator generator(0);
  if (!(text >> generator.seed >> generator.engine) || text.get() != '\n') {
    throw Error("set_rng_state: the state is cut off or damaged");
  }
  return generator;
}

}  // namespace

void manual_seed(uint64_t seed) {
  WithGenerator([&](Generator& generator) { generator = Generator(seed); });
}

uint64_t initial_seed() {
  return WithGenerator([](const Generator& generator) { return generator.seed; });
}

std::string get_rng_state() {
  const Generator now = WithGenerator([](const Generator& generator) { return generator; });
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << kFormat << now.seed << ' ' << now.engine << '\n';
  return text.str();
}

void set_rng_state(std::string_view state) {
  const Generator parsed = Parse(state);
  WithGenerator([&](Generator& generator) { generator = parsed; });
}

int64_t runtime::NextKey() {
  return WithGenerator([](Generator& generator) {
    const uint64_t high = generator.engine(), low = generator.engine();
    // The engine has only seen the low half of the seed.
    return static_cast<int64_t>((high ^ generator.seed >> 32) << 32 | low);
  });
}

}  // namespace tenuto
