#include "runtime/cpu/matmul/winograd.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "runtime/cpu/matmul/block.h"
#include "runtime/cpu/matmul/packing.h"
#include "runtime/cpu/matmul/partition.h"
#include "runtime/cpu/matmul/tiles.h"
#include "runtime/cpu/matmul/winograd_transforms.h"
#include "runtime/host/allocator.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

constexpr int64_t kTerms = WinogradTransforms::kTerms;
constexpr int64_t kTaps = 9;
constexpr int64_t kFloat = sizeof(float);
constexpr int64_t kLine = 16;   // floats in a line of the cache
constexpr int64_t kGroup = 64;  // output channels that go through all the terms together
// A patch is the 2x2 outputs of one square. A block's transformed inputs stay in the L2 cache,
// unless that would leave too few patches to repay reading the weights.
constexpr int64_t kBlockFloats = 96 << 10, kFewestInBlock = 30, kMostInBlock = 48;
constexpr int64_t kFewestPatches = 24, kFewestChannels = 32;

struct Geometry {
  int64_t images, height, width, channels;
  int64_t row_bytes, pixel_bytes;

  int64_t patches_across() const { return CeilDivide(width, 2); }
  int64_t patches_in_image() const { return CeilDivide(height, 2) * patches_across(); }
  int64_t patches() const { return images * patches_in_image(); }
};

std::optional<Geometry> GeometryOf(const MatmulProblem& problem) {
  const std::span<const Axis::Digit> rows = problem.a.rows.digits();
  const std::span<const Axis::Digit> depth = problem.a.columns.digits();
  if (rows.size() < 2 || depth.size() != 3) return std::nullopt;
  const Axis::Digit &down = rows.end()[-2], &across = rows.back();
  if (depth[0].stride != kFloat || depth[1].size != 3 || depth[1].stride != down.stride ||
      depth[2].size != 3 || depth[2].stride != across.stride || problem.k == 0) {
    return std::nullopt;
  }
  return Geometry{problem.m / (down.size * across.size),
                  down.size,
                  across.size,
                  depth[0].size,
                  down.stride,
                  across.stride};
}

float* Floats(const HostBlock& block) { return reinterpret_cast<float*>(block.data()); }

class Convolution {
 public:
  Convolution(const MatmulTiles& tiles, const MatmulProblem& problem, BlockFunction epilogue)
      : tiles_(tiles),
        transforms_(WinogradTransformsFor(tiles.lanes * kFloat)),
        problem_(problem),
        epilogue_(epilogue),
        shape_(GeometryOf(problem).value()),
        b_{problem.b.data, problem.b.rows.stride(), problem.b.columns.stride()},
        groups_(CeilDivide(problem.n, kGroup)),
        pitch_(shape_.channels + kLine),
        zeros_(shape_.channels) {
    along_channels_.Append(shape_.channels, kFloat);
  }

  void Run(int threads) {
    const int64_t bytes = groups_ * GroupFloats() * kFloat;
    const auto transform = [&](std::byte* copy) {
      ParallelFor(groups_, threads, [&](int64_t group, int /*thread*/) {
        TransformWeights(group, reinterpret_cast<float*>(copy) + (group * GroupFloats()));
      });
    };
    const std::byte* weights = nullptr;
    if (const auto& [keeper, start] = problem_.b.keeper; keeper != nullptr) {
      weights = keeper->PackedCopy({b_.data - start, b_.row_stride, b_.column_stride, problem_.k,
                                    problem_.n, -kTerms, tiles_.width},
                                   bytes, transform);
    }
    std::optional<HostBlock> own;
    if (weights == nullptr) {
      transform(own.emplace(bytes).data());
      weights = own->data();
    }
    weights_ = reinterpret_cast<const float*>(weights);
    typical_ = TypicalInput();

    const int64_t most =
        std::clamp(kBlockFloats / (kTerms * shape_.channels), kFewestInBlock, kMostInBlock);
    Partition patches(shape_.patches(), MatmulTiles::kMaxRows, most + MatmulTiles::kMaxRows);
    Partition groups(groups_, 1, groups_ + 1);
    // Threads that share a block each transform its inputs, but no two read the same weights.
    if (patches.parts() < threads * kTasksPerThread) {
      groups.Refine(threads / std::gcd<int64_t>(patches.parts(), threads));
      if (patches.parts() * groups.parts() % threads != 0)
        patches.Refine(CeilDivide(patches.parts(), threads) * threads);
    }
    ParallelFor(patches.parts() * groups.parts(), threads, [&](int64_t task, int /*thread*/) {
      RunBlock(patches[task % patches.parts()], groups[task / patches.parts()]);
    });
  }

 private:
  // Where a patch lies among the product's rows, and how much of it is within the image.
  struct Patch {
    int64_t row, height, width;
  };

  // A group has each term's panels, and then the norm of each of its channels.
  int64_t TermFloats() const { return shape_.channels * kGroup; }
  int64_t GroupFloats() const { return (kTerms * TermFloats()) + kGroup; }
  int64_t ColumnsOf(int64_t group) const { return std::min(kGroup, problem_.n - (group * kGroup)); }

  void TransformWeights(int64_t group, float* terms) const {
    float* norms = terms + (kTerms * TermFloats());
    std::fill_n(norms, kGroup, 0);
    const int64_t width = tiles_.width;
    for (int64_t column = 0; column < ColumnsOf(group); column += width) {
      alignas(64) float taps[kLine * kTaps * kGroup] = {};
      for (int64_t first = 0; first < shape_.channels; first += kLine) {
        PackPanels(tiles_, b_.From(first * kTaps, (group * kGroup) + column), kLine * kTaps,
                   std::min(width, ColumnsOf(group) - column), reinterpret_cast<std::byte*>(taps));
        for (int64_t c = 0; c < kLine; ++c) {
          transforms_.weight(taps + (c * kTaps * width), width,
                             terms + (column * shape_.channels) + ((first + c) * width),
                             TermFloats(), norms + column);
        }
      }
    }
    for (float& norm : std::span(norms, kGroup)) norm = std::isfinite(norm) ? std::sqrt(norm) : 0;
  }

  // The median, over a few pixels that are not zero, of their channels' root mean square.
  float TypicalInput() const {
    constexpr int64_t kSamples = 31;
    absl::InlinedVector<float, kSamples> found;
    for (int64_t i = 0; i < kSamples; ++i) {
      const float* pixel =
          Pixel(problem_.a.rows.Offset(((2 * i) + 1) * problem_.m / (2 * kSamples)), 1, 1);
      float squares[kLine] = {};
      for (int64_t c = 0; c < shape_.channels; c += kLine) {
        for (int64_t lane = 0; lane < kLine; ++lane)
          squares[lane] += pixel[c + lane] * pixel[c + lane];
      }
      const float sum = std::accumulate(squares, squares + kLine, 0.0F);
      if (sum > 0 && std::isfinite(sum)) found.push_back(sum);
    }
    if (found.empty()) return 0;
    std::ranges::sort(found);
    return std::sqrt(found[found.size() / 2] / static_cast<float>(shape_.channels));
  }

  const float* Pixel(int64_t window, int64_t y, int64_t x) const {
    return reinterpret_cast<const float*>(problem_.a.data + window + (y * shape_.row_bytes) +
                                          (x * shape_.pixel_bytes));
  }

  std::vector<Patch> TransformInputs(Partition::Part part, float* terms, int64_t stride) const {
    std::vector<Patch> patches(part.size);
    int64_t image = part.first / shape_.patches_in_image();
    int64_t top = 2 * (part.first % shape_.patches_in_image() / shape_.patches_across());
    int64_t left = 2 * (part.first % shape_.patches_across()), window = 0;
    for (Patch& patch : patches) {
      patch = {(((image * shape_.height) + top) * shape_.width) + left,
               std::min<int64_t>(2, shape_.height - top),
               std::min<int64_t>(2, shape_.width - left)};
      window = left == 0 || &patch == patches.data() ? problem_.a.rows.Offset(patch.row)
                                                     : window + (2 * shape_.pixel_bytes);
      const float* pixels[kTerms];
      for (int64_t i = 0; i < kTerms; ++i) {
        const bool exists = i / 4 < patch.height + 2 && i % 4 < patch.width + 2;
        pixels[i] = exists ? Pixel(window, i / 4, i % 4) : zeros_.data();
      }
      transforms_.input(pixels, shape_.channels, terms, stride);
      terms += pitch_;
      left += 2;
      if (left < shape_.width) continue;
      left = 0;
      top = top + 2 < shape_.height ? top + 2 : 0;
      image += top == 0 ? 1 : 0;
    }
    return patches;
  }

  void RunBlock(Partition::Part part, Partition::Part groups) const {
    // The odd lines keep the terms out of one another's sets in the cache.
    const int64_t input_stride = (part.size * pitch_) | kLine;
    const int64_t product_stride = (part.size * kGroup) + kLine;
    const HostBlock memory(((kTerms * (input_stride + product_stride)) + (4 * part.size * kGroup)) *
                           kFloat);
    float* inputs = Floats(memory);
    float* products = inputs + (kTerms * input_stride);
    float* results = products + (kTerms * product_stride);
    const std::vector<Patch> patches = TransformInputs(part, inputs, input_stride);
    int64_t row_offsets[kMaxBlockRows];
    for (int64_t i = 0; i < part.size; ++i) row_offsets[i] = i * pitch_ * kFloat;

    for (int64_t group = groups.first; group < groups.first + groups.size; ++group) {
      const float* weights = weights_ + (group * GroupFloats());
      for (int64_t term = 0; term < kTerms; ++term) {
        ComputeBlock(tiles_,
                     {.rows = part.size,
                      .columns = ColumnsOf(group),
                      .depth = shape_.channels,
                      .a = reinterpret_cast<std::byte*>(inputs + (term * input_stride)),
                      .a_row_offsets = row_offsets,
                      .a_depth = &along_channels_,
                      .panels = reinterpret_cast<const std::byte*>(weights + (term * TermFloats())),
                      .c = reinterpret_cast<std::byte*>(products + (term * product_stride)),
                      .c_row_stride = kGroup * kFloat});
      }
      std::vector<Place> lost;
      for (int64_t i = 0; i < part.size; ++i) {
        float* upper = results + (2 * i * kGroup);
        float* lower = upper + (2 * part.size * kGroup);
        float* const pixels[] = {upper, upper + kGroup, lower, lower + kGroup};
        if (!transforms_.output(products + (i * kGroup), product_stride, ColumnsOf(group),
                                weights + (kTerms * TermFloats()), typical_, pixels)) {
          continue;
        }
        for (int64_t y = 0; y < patches[i].height; ++y) {
          for (int64_t x = 0; x < patches[i].width; ++x)
            lost.push_back({patches[i].row + (y * shape_.width) + x, pixels[(2 * y) + x]});
        }
      }
      if (!lost.empty()) Mend(lost, group);
      HandOver(patches, group, results);
    }
  }

  struct Place {
    int64_t row;
    float* results;
  };

  // Replaces each NaN by the plain product.
  void Mend(std::span<const Place> places, int64_t group) const {
    const HostBlock plain(kMaxBlockRows * kGroup * kFloat), scratch(kBlockScratchBytes);
    for (size_t first = 0; first < places.size(); first += kMaxBlockRows) {
      const auto some =
          places.subspan(first, std::min<size_t>(kMaxBlockRows, places.size() - first));
      int64_t row_offsets[kMaxBlockRows];
      for (size_t i = 0; i < some.size(); ++i) row_offsets[i] = problem_.a.rows.Offset(some[i].row);
      ComputeBlock(tiles_, {.rows = std::ssize(some),
                            .columns = ColumnsOf(group),
                            .depth = problem_.k,
                            .a = problem_.a.data,
                            .a_row_offsets = row_offsets,
                            .a_depth = &problem_.a.columns,
                            .b = b_.From(0, group * kGroup),
                            .c = plain.data(),
                            .c_row_stride = kGroup * kFloat,
                            .scratch = scratch.data()});
      for (size_t i = 0; i < some.size(); ++i) {
        for (int64_t c = 0; c < ColumnsOf(group); ++c) {
          if (std::isnan(some[i].results[c])) some[i].results[c] = Floats(plain)[(i * kGroup) + c];
        }
      }
    }
  }

  // Patches that stand side by side give two runs of rows.
  void HandOver(std::span<const Patch> patches, int64_t group, const float* results) const {
    for (size_t first = 0, end = 1; first < patches.size(); first = end++) {
      const int64_t row = patches[first].row;
      const int64_t room = shape_.width - (row % shape_.width);
      end = std::min<size_t>(patches.size(), first + CeilDivide(room, 2));
      const int64_t rows = std::min<int64_t>(room, 2 * (end - first));
      for (int64_t y = 0; y < patches[first].height; ++y) {
        const float* data = results + (2 * ((y * patches.size()) + first) * kGroup);
        epilogue_({0, row + (y * shape_.width), rows, group * kGroup, ColumnsOf(group),
                   reinterpret_cast<const std::byte*>(data), kGroup});
      }
    }
  }

  const MatmulTiles& tiles_;
  const WinogradTransforms& transforms_;
  const MatmulProblem& problem_;
  BlockFunction epilogue_;
  Geometry shape_;
  Matrix b_;
  int64_t groups_;
  int64_t pitch_;  // from one patch's transformed input to the next one's
  std::vector<float> zeros_;
  Axis along_channels_;
  const float* weights_ = nullptr;
  float typical_ = 0;
};

}  // namespace

bool SuitsWinograd(const MatmulTiles& tiles, const MatmulProblem& problem) {
  const std::optional<Geometry> shape = GeometryOf(problem);
  const auto suffice = [](int64_t count) { return count >= kFewestChannels && count % kLine == 0; };
  return shape && tiles.element_bytes == kFloat && problem.batches == 1 && !problem.b.prologue &&
         suffice(shape->channels) && suffice(problem.n) && shape->patches() >= kFewestPatches;
}

void RunWinograd(const MatmulTiles& tiles, const MatmulProblem& problem, int threads,
                 BlockFunction epilogue) {
  Convolution(tiles, problem, epilogue).Run(threads);
}

}  // namespace tenuto::runtime
