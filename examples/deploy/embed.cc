// embed FILE: reads a line of token ids at a time, and prints the encoder's result for each.

#include <tenuto/runtime.h>

#include <chrono>
#include <cstdint>
#include <exception>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) throw tenuto::Error("usage: embed FILE");
  const auto start = std::chrono::steady_clock::now();
  const tenuto::ExportedFunction encoder(argv[1]);
  bool is_first = true;
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    const std::vector<int64_t> ids(std::istream_iterator<int64_t>(words), {});
    if (!words.eof()) throw tenuto::Error("this is not a line of token ids: " + line);
    const tenuto::Array states =
        encoder.run({{tenuto::kInt64, {1, std::ssize(ids)}, ids.data()}}).at(0);
    if (std::exchange(is_first, false)) {
      const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
      std::cerr << "seconds to the first result: " << time.count() << '\n';
    }
    const auto* first = static_cast<const float*>(states.data);
    for (const float value : std::span(first, ids.size() * states.sizes.back())) {
      std::cout << value << ' ';
    }
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << "embed: " << error.what() << '\n';
  return 1;
}
