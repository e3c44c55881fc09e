#include "tests/examples/model_folder.h"

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"

namespace gpt2 {

std::string SafetensorsFile(std::string_view header, std::string_view data) {
  const uint64_t length = header.size();
  return absl::StrCat(std::string_view(reinterpret_cast<const char*>(&length), sizeof length),
                      header, data);
}

std::string SafetensorsFile(const std::map<std::string, StoredTensor>& tensors) {
  std::string header = R"({"__metadata__": {"format": "pt"})";
  std::string data;
  for (const auto& [name, tensor] : tensors) {
    absl::StrAppendFormat(&header,
                          R"(, "%s": {"dtype": "%s", "shape": [%s], "data_offsets": [%d, %d]})",
                          name, tensor.dtype, absl::StrJoin(tensor.shape, ","), data.size(),
                          data.size() + tensor.bytes.size());
    data += tensor.bytes;
  }
  header += "}";
  // An odd length leaves the tensors unaligned, as they are in GPT-2's published file.
  if (header.size() % 2 == 0) header += ' ';
  return SafetensorsFile(header, data);
}

}  // namespace gpt2
