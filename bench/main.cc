#include <cstdlib>
#include <string>

#include "benchmark/benchmark.h"
#include "runtime/cpu/isa.h"
#include "tenuto/tenuto.h"

int main(int argc, char** argv) {
  setenv("TENUTO_CACHE_SIZE", "0", /*replace=*/1);  // or loading would be timed as compiling
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  benchmark::AddCustomContext("instruction set", std::string(Name(tenuto::runtime::ActiveIsa())));
  benchmark::AddCustomContext("threads", std::to_string(tenuto::get_num_threads()));
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
}
