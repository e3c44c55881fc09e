#pragma once

// The PTX of this folder's kernels. The BUILD file says what each string is made from.

#include <string_view>

namespace tenuto::gpu_code {

extern const std::string_view kCompaction, kCopy, kFactorComplex, kFactorReal, kFft, kSort;
extern const std::string_view kAttentionF16x64, kAttentionF16x128, kAttentionBf16x64,
    kAttentionBf16x128, kAttentionF32x64, kAttentionF64x32;
extern const std::string_view kAttentionBackwardF16x64, kAttentionBackwardF16x128,
    kAttentionBackwardBf16x64, kAttentionBackwardBf16x128, kAttentionBackwardF32x64,
    kAttentionBackwardF64x32;

}  // namespace tenuto::gpu_code
