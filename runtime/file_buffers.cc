#include "runtime/file_buffers.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/crc/crc32c.h"
#include "runtime/thread_pool.h"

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

BufferPtr ReadBuffer(const files::InputFile& file, uint64_t offset, uint64_t bytes) {
  auto buffer = std::make_shared<Buffer>(static_cast<int64_t>(bytes));
  std::byte* const data = buffer->mutable_data();
  ParallelFor(PieceCount(bytes), NumThreads(), [&](int64_t piece, int /*thread*/) {
    const uint64_t start = piece * kPieceBytes;
    file.ReadInto(offset + start, {data + start, PieceBytes(piece, bytes)});
  });
  return buffer;
}

BufferPtr MappedBuffer(const std::shared_ptr<std::byte>& mapping, uint64_t offset, uint64_t bytes) {
  return std::make_shared<Buffer>(Buffer::Borrow{
      mapping.get() + offset, static_cast<int64_t>(bytes), mapping, /*is_fixed=*/true});
}

uint32_t Checksum(const Buffer& buffer) {
  const auto* data = reinterpret_cast<const char*>(buffer.data());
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
