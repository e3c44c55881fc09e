#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace tenuto::test {

// A new, empty folder.
std::filesystem::path ScratchFolder();

std::string ReadFile(const std::filesystem::path& path);
// In place, as a careless program would. Returns the path.
std::filesystem::path WriteFile(const std::filesystem::path& path, std::string_view bytes);

}  // namespace tenuto::test
