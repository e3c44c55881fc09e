#include "runtime/serialized/file_buffers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "absl/crc/crc32c.h"
#include "runtime/devices.h"
#include "runtime/host/thread_pool.h"

namespace tenuto::runtime {
namespace {

// A huge page, so that no two threads fault on the same one.
constexpr uint64_t kPieceBytes = 2 << 20;

int64_t PieceCount(uint64_t bytes) {
  return static_cast<int64_t>((bytes + kPieceBytes - 1) / kPieceBytes);
}

size_t PieceBytes(int64_t piece, uint64_t bytes) {
  return std::min(kPieceBytes, bytes - (piece * kPieceBytes));
}

}  // namespace

void ReadInParallel(const files::InputFile& file, uint64_t offset, std::span<std::byte> bytes) {
  ParallelFor(PieceCount(bytes.size()), NumThreads(), [&](int64_t piece, int /*thread*/) {
    const uint64_t start = piece * kPieceBytes;
    file.ReadInto(offset + start, bytes.subspan(start, PieceBytes(piece, bytes.size())));
  });
}

BufferPtr MappedBuffer(const std::shared_ptr<std::byte>& mapping, uint64_t offset, uint64_t bytes) {
  return Borrow(mapping.get() + offset, static_cast<int64_t>(bytes), mapping, /*is_fixed=*/true);
}

uint32_t Checksum(const Buffer& buffer) {
  const auto* data = reinterpret_cast<const char*>(buffer.HostView());
  std::vector<absl::crc32c_t> pieces(PieceCount(buffer.size()));
  ParallelFor(std::ssize(pieces), NumThreads(), [&](int64_t piece, int /*thread*/) {
    pieces[piece] =
        absl::ComputeCrc32c({data + (piece * kPieceBytes), PieceBytes(piece, buffer.size())});
  });
  absl::crc32c_t whole{0};
  for (int64_t piece = 0; piece < std::ssize(pieces); ++piece) {
    whole = absl::ConcatCrc32c(whole, pieces[piece], PieceBytes(piece, buffer.size()));
  }
  return static_cast<uint32_t>(whole);
}

}  // namespace tenuto::runtime
