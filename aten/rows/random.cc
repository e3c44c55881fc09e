// Random ops. Each takes the next key of a generator, or a traced one.

#include "lazy/ops/random.h"

#include <optional>

#include "aten/table/rows.h"

namespace tenuto::aten_ops {

void AddRandom(Rows& rows) {
  rows.Add("rand", rand);
  rows.Add("randn", randn);
  rows.Add("rand_like", rand_like);
  rows.Add("randn_like", randn_like);
  rows.Add("randperm", randperm);
  rows.Add("native_dropout", native_dropout);
  rows.Add("multinomial", multinomial);
  rows.Add("normal.Tensor_float normal.float_Tensor normal.Tensor_Tensor", normal);

  // Unlike in the op library, a bound may be a size that is not known yet.
  rows.Add("randint", [](Size high, SymIntArrayRef sizes, ScalarType dtype) {
    return Integers(sizes, dtype, 0, high);
  });
  rows.Add("randint.low", [](Size low, Size high, SymIntArrayRef sizes, ScalarType dtype) {
    return Integers(sizes, dtype, low, high);
  });
  rows.Add("randint_like",
           [](In x, Size high, ScalarType dtype) { return Integers(SizesOf(x), dtype, 0, high); });
  rows.Add("randint_like.low_dtype", [](In x, Size low, Size high, ScalarType dtype) {
    return Integers(SizesOf(x), dtype, low, high);
  });

  rows.Add<Tensor(In)>("bernoulli", bernoulli);
  rows.Add<Tensor(In, double)>("bernoulli.p", bernoulli);
  rows.Add("bernoulli.Tensor", [](In x, Any p) { return empty_like(x).bernoulli_(p); });
  rows.Add("exponential", [](In x, double rate) { return empty_like(x).exponential_(rate); });
  rows.Add("normal_functional", [](In x, double mean, double deviation) {
    return empty_like(x).normal_(mean, deviation);
  });
  rows.Add("uniform",
           [](In x, double low, double high) { return empty_like(x).uniform_(low, high); });
  rows.Add("random", [](In x) { return empty_like(x).random_(); });
  rows.Add("random.to", [](In x, Size high) { return empty_like(x).random_(high); });
  rows.Add("random.from",
           [](In x, Size low, MaybeSize high) { return empty_like(x).random_(low, high); });
}

}  // namespace tenuto::aten_ops
