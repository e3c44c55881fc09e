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

// The PyTorch device once saved a seed and the number of keys taken since, with no version.
struct Unversioned {
  uint64_t seed, keys;
};

std::mutex& Mutex() { return base::MutexOf(base::Lock::kGenerator); }

}  // namespace

namespace runtime {

Generator& Generator::OfProcess() {
  static Generator generator;
  return generator;
}

Generator Generator::Snapshot() const {
  const std::scoped_lock lock(Mutex());
  return *this;
}

void Generator::Become(const Generator& other) {
  const std::scoped_lock lock(Mutex());
  *this = other;
}

std::string Generator::State() const {
  const Generator now = Snapshot();
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << kFormat << now.seed_ << ' ' << now.engine_ << '\n';
  return text.str();
}

void Generator::SetState(std::string_view state) {
  constexpr const char* kForeign = "set_rng_state: this is not a state from get_rng_state";
  Generator parsed;
  if (state.starts_with(kFormat)) {
    std::istringstream text(std::string(state.substr(kFormat.size())));
    text.imbue(std::locale::classic());
    if (!(text >> parsed.seed_ >> parsed.engine_) || text.get() != '\n') {
      throw Error("set_rng_state: the state is cut off or damaged");
    }
  } else {
    Unversioned old;
    if (state.size() != sizeof(old)) throw Error(kForeign);
    std::memcpy(&old, state.data(), sizeof(old));
    if (old.keys >> 32 != 0) throw Error(kForeign);
    parsed = Generator(old.seed);
    parsed.engine_.discard(2 * old.keys);
  }
  Become(parsed);
}

int64_t Generator::NextKey() {
  const std::scoped_lock lock(Mutex());
  const uint64_t high = engine_(), low = engine_();
  // The engine has only seen the low half of the seed.
  return static_cast<int64_t>((high ^ seed_ >> 32) << 32 | low);
}

}  // namespace runtime

void manual_seed(uint64_t seed) { runtime::Generator::OfProcess().Seed(seed); }
uint64_t initial_seed() { return runtime::Generator::OfProcess().seed(); }
std::string get_rng_state() { return runtime::Generator::OfProcess().State(); }
void set_rng_state(std::string_view state) { runtime::Generator::OfProcess().SetState(state); }

}  // namespace tenuto
