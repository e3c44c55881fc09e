#pragma once

#include <vector>

#include "absl/time/time.h"

namespace text {

// Writes the wait for the first token, and the rate of the later ones, to standard error.
void ReportSpeed(absl::Time start, const std::vector<absl::Time>& arrivals, int threads);

}  // namespace text
