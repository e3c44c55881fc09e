#include "examples/gpt2/input_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "nlohmann/json.hpp"

namespace gpt2 {

InputFile::InputFile(std::filesystem::path path) : path_(std::move(path)) {
  if (!std::filesystem::exists(path_)) Refuse("the file is missing");
  if (!std::filesystem::is_regular_file(path_)) Refuse("this is not a regular file");
  const size_t size = std::filesystem::file_size(path_);
  if (size == 0) Refuse("the file is empty");

  const int descriptor = open(path_.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) Refuse("cannot open: ", std::generic_category().message(errno));
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  const void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) Refuse("cannot map: ", std::generic_category().message(errno));
  bytes_ = {static_cast<const char*>(data), size};
}

InputFile::~InputFile() { munmap(const_cast<char*>(bytes_.data()), bytes_.size()); }

nlohmann::json InputFile::ParseObject() const {
  try {
    nlohmann::json object = nlohmann::json::parse(bytes_);
    if (!object.is_object()) Refuse("expected a JSON object, found ", object.type_name());
    return object;
  } catch (const nlohmann::json::exception& error) {
    Refuse("not valid JSON: ", error.what());
  }
}

}  // namespace gpt2
