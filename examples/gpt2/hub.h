#pragma once

#include <filesystem>
#include <string>

namespace gpt2 {

// The folder that holds a model's files. Anything but a folder is taken for a name on the Hugging
// Face hub, which the `hf` client on the PATH downloads or finds in its cache.
std::filesystem::path LocateModel(const std::string& name_or_folder);

}  // namespace gpt2
