// GGUF's quantised formats, as tensor code on [..., blocks, bytes]. The compiler fuses it into the
// product that reads it. Every size is a constant, so that the compiler knows where each bit lies.

#include <initializer_list>
#include <string_view>

#include "files/file.h"
#include "files/gguf.h"
#include "lazy/ops/support/common.h"
#include "tenuto/gguf.h"

namespace tenuto {
namespace {

Tensor Integer(int64_t value) { return ConstantTensor(value, kInt32); }

Tensor Part(const Tensor& x, int64_t first, int64_t count) {
  return Record(aten::narrow, x.dtype(), {&x}, {ConstantSize(first), ConstantSize(count)},
                Attrs::Dim(static_cast<int32_t>(x.dim() - 1)));
}

// With other sizes in place of the last `replaced`.
Tensor Regrouped(const Tensor& x, int64_t replaced, std::initializer_list<int64_t> last_sizes) {
  Sizes sizes = SizesOf(x, 0, x.dim() - replaced);
  for (const int64_t size : last_sizes) sizes.push_back(ConstantSize(size));
  return Reshaped(x, sizes);
}

// `count` numbers of that dtype, from that byte on.
Tensor Numbers(const Tensor& block, int64_t first, ScalarType dtype, int64_t count = 1) {
  const Tensor bytes = Part(block, first, count * ir::ByteSize(dtype));
  return Record(prim::reinterpret, dtype, {&bytes});
}

Tensor Half(const Tensor& block, int64_t first) { return Widen(Numbers(block, first, kFloat16)); }
Tensor Float(const Tensor& x) { return Cast(x, kFloat32); }

// The fields of `bits` bits in `count` bytes. Each run of `run` bytes gives its lowest fields, then
// its next lowest, and so on.
Tensor Fields(const Tensor& block, int64_t first, int64_t count, int64_t run, int64_t bits) {
  const Tensor bytes = Regrouped(Cast(Part(block, first, count), kInt32), 1, {count / run, 1, run});
  const Tensor shifts = Cast(Positions(ConstantSize(8 / bits), 1), kInt32) * Integer(bits);
  return Regrouped((bytes >> shifts) & Integer((1 << bits) - 1), 3, {count * 8 / bits});
}

// A word of 32 fifth bits, and then the nibbles.
Tensor FiveBits(const Tensor& block, int64_t first) {
  const Tensor fifth =
      (Numbers(block, first, kInt32) >> Cast(Positions(ConstantSize(32)), kInt32)) & Integer(1);
  return Fields(block, first + 4, 16, 16, 4) | (fifth << Integer(4));
}

// Q4_K and Q5_K have eight groups, each with a scale and a minimum of six bits. Those of the first
// four are the low bits of eight bytes. The others take their high bits from there too, and their
// low bits from four more bytes.
Tensor ScaledGroups(const Tensor& block, const Tensor& levels) {
  const Tensor is_first_four = Positions(ConstantSize(2), 1) == ConstantTensor(0, kInt64);
  const auto four_bytes = [&](int64_t first) {
    return Unsqueezed(Cast(Part(block, first, 4), kInt32), -2);
  };
  const auto six_bits = [&](const Tensor& own, const Tensor& nibbles) {
    const Tensor later = (nibbles & Integer(15)) | ((own >> Integer(6)) << Integer(4));
    return Float(Regrouped(where(is_first_four, own & Integer(63), later), 2, {8}));
  };
  const Tensor scales = Half(block, 0) * six_bits(four_bytes(4), four_bytes(12));
  const Tensor minima = Half(block, 2) * six_bits(four_bytes(8), four_bytes(12) >> Integer(4));
  return Regrouped(
      (Unsqueezed(scales, -1) * Float(Regrouped(levels, 1, {8, 32}))) - Unsqueezed(minima, -1), 2,
      {256});
}

Tensor SixBitGroups(const Tensor& block) {
  const Tensor levels =
      (Fields(block, 0, 128, 64, 4) | (Fields(block, 128, 64, 32, 2) << Integer(4))) - Integer(32);
  const Tensor scales = Half(block, 208) * Float(Numbers(block, 192, kInt8, 16));
  return Regrouped(Unsqueezed(scales, -1) * Float(Regrouped(levels, 1, {16, 16})), 2, {256});
}

Tensor Decoded(std::string_view type, const Tensor& b) {
  if (type == "Q8_0") return Half(b, 0) * Float(Numbers(b, 2, kInt8, 32));
  if (type == "Q4_0") return Half(b, 0) * Float(Fields(b, 2, 16, 16, 4) - Integer(8));
  if (type == "Q4_1") return (Half(b, 0) * Float(Fields(b, 4, 16, 16, 4))) + Half(b, 2);
  if (type == "Q5_0") return Half(b, 0) * Float(FiveBits(b, 2) - Integer(16));
  if (type == "Q5_1") return (Half(b, 0) * Float(FiveBits(b, 4))) + Half(b, 2);
  if (type == "Q4_K") return ScaledGroups(b, Fields(b, 16, 128, 32, 4));
  if (type == "Q5_K")
    return ScaledGroups(b, Fields(b, 48, 128, 32, 4) | (Fields(b, 16, 32, 32, 1) << Integer(4)));
  return SixBitGroups(b);
}

files::GgufType CheckedType(const GgufTensor& tensor) {
  const files::GgufType type = files::Naming(lazy::OpScope::Current().short_name(),
                                             [&] { return files::GgufTypeNamed(tensor.type); });
  if (tensor.data.dtype() != type.dtype)
    Fail(type.name, " needs data of ", ir::Name(type.dtype), ", not ",
         ir::Name(tensor.data.dtype()));
  if (type.block_bytes > 0 &&
      (tensor.data.dim() < 2 || KnownSize(tensor.data, -1) != type.block_bytes)) {
    Fail(type.name, " needs data of shape [..., blocks, ", type.block_bytes, "], not ",
         ShapeString(tensor.data));
  }
  return type;
}

}  // namespace

std::vector<int64_t> GgufTensor::sizes() const {
  TENUTO_QUERY("sizes");
  const files::GgufType format = CheckedType(*this);
  std::vector<int64_t> sizes = data.sizes();
  if (format.block_bytes == 0) return sizes;
  sizes.pop_back();
  sizes.back() *= format.block_elements;
  return sizes;
}

Tensor GgufTensor::dequantize() const {
  TENUTO_OP("dequantize");
  const files::GgufType format = CheckedType(*this);
  if (format.block_bytes == 0) return data.dtype() == kFloat32 ? Copy(data) : Float(data);
  Sizes sizes = SizesOf(data, 0, data.dim() - 1);
  sizes.back() *= ConstantSize(format.block_elements);
  return Reshaped(Decoded(type, data), sizes);
}

}  // namespace tenuto
