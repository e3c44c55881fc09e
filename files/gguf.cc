#include "files/gguf.h"

#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "files/file.h"

namespace tenuto::files {
namespace {

// The largest vocabularies have about a million values in all, and the largest models some thousand
// tensors.
constexpr uint64_t kMaxValues = 4'000'000, kMaxTensors = 1 << 16, kMaxHeaderBytes = 256 << 20;
constexpr int kMaxNesting = 8;
constexpr uint32_t kMaxRank = 8;

constexpr GgufType kTypes[] = {{0, "F32", kFloat32},
                               {1, "F16", kFloat16},
                               {30, "BF16", kBFloat16},
                               {8, "Q8_0", kUInt8, 32, 34},
                               {2, "Q4_0", kUInt8, 32, 18},
                               {3, "Q4_1", kUInt8, 32, 20},
                               {6, "Q5_0", kUInt8, 32, 22},
                               {7, "Q5_1", kUInt8, 32, 24},
                               {12, "Q4_K", kUInt8, 256, 144},
                               {13, "Q5_K", kUInt8, 256, 176},
                               {14, "Q6_K", kUInt8, 256, 210},
                               {28, "F64", kFloat64},
                               {24, "I8", kInt8},
                               {25, "I16", kInt16},
                               {26, "I32", kInt32},
                               {27, "I64", kInt64}};

// So that a refusal can name them.
constexpr GgufType kOtherTypes[] = {
    {9, "Q8_1"},     {10, "Q2_K"},  {11, "Q3_K"},   {15, "Q8_K"},  {16, "IQ2_XXS"}, {17, "IQ2_XS"},
    {18, "IQ3_XXS"}, {19, "IQ1_S"}, {20, "IQ4_NL"}, {21, "IQ3_S"}, {22, "IQ2_S"},   {23, "IQ4_XS"},
    {29, "IQ1_M"},   {34, "TQ1_0"}, {35, "TQ2_0"},  {39, "MXFP4"}, {40, "NVFP4"},   {41, "Q1_0"}};

std::string Supported() {
  const auto name = [](std::string* out, const GgufType& type) { out->append(type.name); };
  return absl::StrCat("is not supported; these are: ", absl::StrJoin(kTypes, ", ", name));
}

const GgufType& TypeNumbered(uint32_t number) {
  const auto* found = std::ranges::find(kTypes, number, &GgufType::number);
  if (found != std::end(kTypes)) return *found;
  const auto* other = std::ranges::find(kOtherTypes, number, &GgufType::number);
  Refuse("its type ",
         other != std::end(kOtherTypes) ? std::string(other->name) : absl::StrCat(number), " ",
         Supported());
}

class HeaderReader {
 public:
  explicit HeaderReader(const InputFile& file) : file_(file) {}

  uint64_t position() const { return position_; }

  std::string_view Take(uint64_t bytes) {
    if (bytes > file_.size() - position_) Refuse("the file is cut off inside its header");
    if (position_ + bytes > kMaxHeaderBytes)
      Refuse("the header is past the limit of ", kMaxHeaderBytes, " bytes");
    if (position_ + bytes > window_start_ + window_.size()) {
      constexpr uint64_t kWindowBytes = 256 << 10;
      window_start_ = position_;
      window_ = file_.Read(position_, std::max(bytes, kWindowBytes));
      if (window_.size() < bytes) Refuse("the file is cut off inside its header");
    }
    return std::string_view(window_).substr(
        std::exchange(position_, position_ + bytes) - window_start_, bytes);
  }

  template <typename T>
  T Number() {
    T number;
    Take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  std::string Text() { return std::string(Take(Number<uint64_t>())); }

  GgufValue Value(uint32_t type, int depth = 0) {
    enum : uint8_t {
      kU8,
      kI8,
      kU16,
      kI16,
      kU32,
      kI32,
      kF32,
      kBoolean,
      kText,
      kList,
      kU64,
      kI64,
      kF64
    };
    if (++values_ > kMaxValues) Refuse("the metadata is past the limit of ", kMaxValues, " values");
    switch (type) {
      case kU8:
        return {int64_t{Number<uint8_t>()}};
      case kI8:
        return {int64_t{Number<int8_t>()}};
      case kU16:
        return {int64_t{Number<uint16_t>()}};
      case kI16:
        return {int64_t{Number<int16_t>()}};
      case kU32:
        return {int64_t{Number<uint32_t>()}};
      case kI32:
        return {int64_t{Number<int32_t>()}};
      case kI64:
        return {Number<int64_t>()};
      case kU64: {
        const auto number = Number<uint64_t>();
        return std::in_range<int64_t>(number) ? GgufValue{static_cast<int64_t>(number)}
                                              : GgufValue{number};
      }
      case kF32:
        return {double{Number<float>()}};
      case kF64:
        return {Number<double>()};
      case kBoolean:
        return {Number<uint8_t>() != 0};
      case kText:
        return {Text()};
      case kList:
        return List(depth + 1);
      default:
        Refuse("a value has the unknown type ", type);
    }
  }

 private:
  GgufValue List(int depth) {
    if (depth > kMaxNesting) Refuse("lists nest more than ", kMaxNesting, " deep");
    const auto type = Number<uint32_t>();
    const auto count = Number<uint64_t>();
    if (count > file_.size() - position_) Refuse("the file is cut off inside its header");
    if (count > kMaxValues - values_)
      Refuse("the metadata is past the limit of ", kMaxValues, " values");
    std::vector<GgufValue> items;
    items.reserve(count);
    for (uint64_t i = 0; i < count; ++i) items.push_back(Value(type, depth));
    return {std::move(items)};
  }

  const InputFile& file_;
  uint64_t position_ = 0, window_start_ = 0, values_ = 0;
  std::string window_;
};

// Does the work, and says in any error what it was reading.
auto Within(std::string_view what, std::string_view name, const auto& work) {
  try {
    return work();
  } catch (const Error& error) {
    Refuse(what, " ", Excerpt(name), ": ", error.what());
  }
}

GgufHeader::Entry ReadEntry(HeaderReader& reader) {
  const auto rank = reader.Number<uint32_t>();
  if (rank > kMaxRank) Refuse("it has ", rank, " dimensions, past the limit of ", kMaxRank);
  std::vector<int64_t> sizes(rank);
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) *size = reader.Number<int64_t>();
  const GgufType& type = TypeNumbered(reader.Number<uint32_t>());
  ByteCount(type.dtype, sizes);
  if (type.block_elements > 0) {
    if (sizes.empty() || sizes.back() % type.block_elements != 0) {
      Refuse("its rows are not whole blocks of ", type.block_elements, ", as ", type.name,
             " needs");
    }
    sizes.back() /= type.block_elements;
    sizes.push_back(type.block_bytes);
  }
  const uint64_t bytes = ByteCount(type.dtype, sizes);
  return {&type, {type.dtype, std::move(sizes), reader.Number<uint64_t>(), bytes}};
}

uint64_t Alignment(const GgufHeader& header) {
  const auto found = header.metadata.find("general.alignment");
  if (found == header.metadata.end()) return 32;
  const int64_t* given = std::get_if<int64_t>(&found->second.value);
  if (given == nullptr || *given <= 0 || *given > std::numeric_limits<int32_t>::max())
    Refuse("general.alignment is not a positive integer");
  return *given;
}

// The offsets count from the end of the header, rounded up.
void PlaceTensors(GgufHeader& header, uint64_t header_end, uint64_t file_size) {
  const uint64_t alignment = Alignment(header);
  const uint64_t start = std::min((header_end + alignment - 1) / alignment * alignment, file_size);
  std::multimap<uint64_t, const std::string*> by_offset;
  for (auto& [name, entry] : header.tensors) {
    StoredArray& array = entry.array;
    if (array.offset > file_size - start || array.bytes > file_size - start - array.offset) {
      Refuse("the file is cut off: it ends before tensor ", Excerpt(name), " does");
    }
    array.offset += start;
    if (array.bytes > 0) by_offset.emplace(array.offset, &name);
  }
  uint64_t end = 0;
  for (const auto& [offset, name] : by_offset) {
    if (offset < end) Refuse("tensor ", Excerpt(*name), " overlaps another");
    end = offset + header.tensors.at(*name).array.bytes;
  }
}

}  // namespace

const GgufType& GgufTypeNamed(std::string_view name) {
  const auto* found = std::ranges::find(kTypes, name, &GgufType::name);
  if (found == std::end(kTypes)) Refuse("the type '", Excerpt(name), "' ", Supported());
  return *found;
}

GgufHeader ParseGguf(const InputFile& file) {
  if (file.Read(0, 4) != "GGUF") Refuse("this is not a GGUF file");
  HeaderReader reader(file);
  reader.Take(4);
  const auto version = reader.Number<uint32_t>();
  if (version > 0 && version % (1 << 16) == 0) Refuse("big-endian GGUF is not supported");
  if (version != 2 && version != 3)
    Refuse("GGUF version ", version, " is not supported; 2 and 3 are");
  const auto tensors = reader.Number<uint64_t>();
  const auto keys = reader.Number<uint64_t>();
  if (std::max(tensors, keys) > kMaxTensors)
    Refuse("the header is past the limit of ", kMaxTensors, " tensors, and as many keys");
  GgufHeader header;
  for (uint64_t i = 0; i < keys; ++i) {
    const std::string key = reader.Text();
    GgufValue value = Within("key", key, [&] { return reader.Value(reader.Number<uint32_t>()); });
    if (!header.metadata.emplace(key, std::move(value)).second)
      Refuse("key ", Excerpt(key), " is there twice");
  }
  for (uint64_t i = 0; i < tensors; ++i) {
    const std::string name = reader.Text();
    GgufHeader::Entry entry = Within("tensor", name, [&] { return ReadEntry(reader); });
    if (!header.tensors.emplace(name, std::move(entry)).second)
      Refuse("tensor ", Excerpt(name), " is there twice");
  }
  PlaceTensors(header, reader.position(), file.size());
  return header;
}

}  // namespace tenuto::files
