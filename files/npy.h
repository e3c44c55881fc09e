#pragma once

// NumPy's format, versions 1.0 to 3.0: a header that is a Python dictionary, then the elements.

#include <cstdint>
#include <span>
#include <string>

#include "files/input_file.h"
#include "files/stored_array.h"

namespace tenuto::files {

// Reads only the header. Throws unless that accounts for every byte of the file.
StoredArray ParseNpy(const InputFile& file);
// What comes before the elements, in row-major order.
std::string NpyHeader(ScalarType dtype, std::span<const int64_t> sizes);

}  // namespace tenuto::files
