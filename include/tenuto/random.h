#pragma once

// The process's one generator. Each random op takes the next key from it, in an exported function
// too, and its numbers depend on that key alone. Both libraries have these functions.

#include <cstdint>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
namespace tenuto {

// The same seed and calls give the same bits on any machine, though not PyTorch's bits.
void manual_seed(uint64_t seed);
uint64_t initial_seed();

// After a state has been set again, the same calls draw the same numbers. It may be stored.
std::string get_rng_state();
void set_rng_state(std::string_view state);

}  // namespace tenuto
#pragma GCC visibility pop
