#include "examples/text/report.h"

#include <iostream>

#include "absl/strings/str_format.h"

namespace text {

void ReportSpeed(absl::Time start, const std::vector<absl::Time>& arrivals, int threads) {
  if (arrivals.empty()) return;
  std::cerr << absl::StreamFormat("first token: %.2f s (the prompt, and compiling)\n",
                                  absl::ToDoubleSeconds(arrivals.front() - start));
  const size_t later = arrivals.size() - 1;
  if (later == 0) return;
  const double seconds = absl::ToDoubleSeconds(arrivals.back() - arrivals.front());
  std::cerr << absl::StreamFormat("tokens a second: %.1f (the %d after the first, %d threads)\n",
                                  static_cast<double>(later) / seconds, later, threads);
}

}  // namespace text
