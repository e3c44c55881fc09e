#pragma once

// A range of a file as a buffer.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "files/input_file.h"
#include "runtime/buffer.h"

namespace tenuto::runtime {

enum class FileAccess : uint8_t { kRead, kMap };

// Reads on all threads, which also share the page faults of fresh memory.
void ReadInParallel(const files::InputFile& file, uint64_t offset, std::span<std::byte> bytes);

// `mapping` is from InputFile::Map. The buffer keeps it alive.
BufferPtr MappedBuffer(const std::shared_ptr<std::byte>& mapping, uint64_t offset, uint64_t bytes);

// CRC-32C, on all threads.
uint32_t Checksum(const Buffer& buffer);

}  // namespace tenuto::runtime
