#pragma once

#include <filesystem>
#include <string>

namespace text {

// The folder that holds a model's files. Anything but a folder is taken for a name on the Hugging
// Face hub, which the `hf` client on the PATH downloads. A model that is complete in the client's
// cache is used as it is, without asking the hub for a newer one.
std::filesystem::path LocateModel(const std::string& name_or_folder);

}  // namespace text
