#include "tests/fuzz/generator.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "ir/dtype.h"
#include "tests/fuzz/builder.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/expressions.h"

namespace tenuto::fuzz {
namespace {

// A float32 dot product of kMaxElements such numbers is exact.
constexpr double kFactorBound = 16;
constexpr double kTermBound = 1e9;

std::vector<Setting> ChooseSettings(Dice& dice) {
  std::vector<Setting> settings(5);
  for (Setting& setting : settings) {
    for (int64_t& size : setting.n) size = 2 + dice.Below(4);
    setting.s = dice.Below(4);
  }
  const auto any_size = [&](int i) -> int64_t& { return settings[i].n.at(dice.Below(kSizeCount)); };
  // Some ops refuse an empty tensor, and would never appear if every program met one.
  if (dice.OneIn(2)) any_size(0) = 0;
  for (int i = 0; i < 3; ++i) any_size(1) = 1;
  for (int i = 0; i < 2; ++i) any_size(2) = dice.Among({4, 8, 16}) + dice.Below(3) - 1;
  any_size(3) = dice.Among({32, 64, 128}) + dice.Below(3) - 1;
  for (int64_t& size : settings[4].n)
    size = dice.OneIn(4) ? 17 + dice.Below(20) : 1 + dice.Below(9);
  // Large enough to be shared among threads.
  if (dice.OneIn(4)) {
    for (int64_t& size : settings[4].n)
      size = dice.OneIn(2) ? 20 + dice.Below(20) : 100 + dice.Below(100);
  } else if (dice.OneIn(8)) {
    settings[4].n = {1, 2, 3, 8000 + dice.Below(10000)};
  }
  dice.Shuffle(settings);
  return settings;
}

class Generator {
 public:
  explicit Generator(uint64_t seed)
      : dice_(seed), builder_(ChooseSettings(dice_)), risks_errors_(dice_.OneIn(6)) {}

  Program Run() {
    constexpr std::pair<Move, int> kWeights[] = {
        {&Generator::NewInput, 1},  {&Generator::Unary, 5},     {&Generator::Binary, 8},
        {&Generator::View, 8},      {&Generator::Copy, 3},      {&Generator::Join, 3},
        {&Generator::Reduction, 5}, {&Generator::Normalise, 3}, {&Generator::Scan, 2},
        {&Generator::Product, 3},   {&Generator::Gather, 3},    {&Generator::Scatter, 2},
        {&Generator::Sort, 1},      {&Generator::Mask, 2},      {&Generator::Write, 5},
        {&Generator::Spatial, 3},   {&Generator::Inexact, 3},   {&Generator::Gradient, 2},
        {&Generator::Observe, 2}};
    // A program that lacks some moves has more of the rest side by side.
    for (const auto& [move, weight] : kWeights) {
      if (dice_.OneIn(2)) moves_.insert(moves_.end(), weight, move);
    }
    const size_t length = 8 + dice_.Below(dice_.OneIn(16) ? 120 : 24);
    while (builder_.program().steps.size() < length) TryAMove();
    return Finish();
  }

 private:
  using Move = void (Generator::*)();

  void TryAMove() try {
    builder_.UsePlainSizes(dice_.OneIn(2));
    (this->*(builder_.values().empty() ? &Generator::NewInput : dice_.Among(moves_)))();
  } catch (const Refusal&) {
    return;
  }

  // Reads what nothing uses and some of the rest, and drops most values after their last use.
  Program Finish() {
    std::vector<bool> is_used(builder_.values().size());
    for (const Step& step : builder_.program().steps) {
      for (const ValueId id : step.operands) is_used[id] = step.result != kNoValue;
    }
    if (dice_.OneIn(2)) builder_.Sync();
    std::vector<Value> values = builder_.values();
    dice_.Shuffle(values);
    for (const Value& value : values) {
      if (!is_used[value.id] || dice_.OneIn(8)) builder_.Read(value);
    }
    Program program = builder_.program();
    std::vector<bool> is_seen(values.size());
    for (size_t i = program.steps.size(); i-- > 0;) {
      for (const ValueId id : std::vector(program.steps[i].operands)) {
        if (!is_seen[id] && !dice_.OneIn(8)) {
          program.steps.insert(program.steps.begin() + static_cast<ptrdiff_t>(i) + 1,
                               {.kind = Step::Kind::kDrop, .operands = {id}});
        }
        is_seen[id] = true;
      }
    }
    return program;
  }

  // Mostly a recent value, so that chains grow long.
  template <typename Predicate>
  Value PickIf(Predicate fits) {
    std::vector<Value> values = builder_.values();
    std::erase_if(values,
                  [&](const Value& v) { return v.is_approximate || v.id < leaf_ || !fits(v); });
    if (values.empty()) throw Refusal();
    if (dice_.OneIn(2)) return values.back();
    return dice_.Among(values);
  }
  Value Pick(int64_t min_rank = 0) {
    return PickIf([&](const Value& value) { return value.rank() >= min_rank; });
  }

  ScalarType AnyDtype() {
    if (leaf_ != kNoValue) return kFloat64;
    return dice_.OneIn(3) ? kFloat32 : dice_.Among(ir::kAllDTypes);
  }
  int64_t AnySettingAxis() { return SettingAxis(dice_.Below(kSizeCount)); }
  std::vector<int64_t> SettingAxes(int64_t rank) {
    std::vector<int64_t> axes(rank);
    for (int64_t& axis : axes) axis = dice_.OneIn(10) ? kUnitAxis : AnySettingAxis();
    return axes;
  }
  static std::vector<int64_t> AxesOf(const Value& x) {
    std::vector<int64_t> axes(x.rank());
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
  }

  // Two dimensions of `x`, and all of them in a random order.
  Attributes Draw(const Value& x) {
    Attributes drawn = {.d = dice_.Below(std::max<int64_t>(x.rank(), 1)),
                        .e = dice_.Below(std::max<int64_t>(x.rank(), 1)),
                        .k = 1 + dice_.Below(3),
                        .flag = dice_.OneIn(2),
                        .dims = AxesOf(x),
                        .dtype = AnyDtype()};
    dice_.Shuffle(drawn.dims);
    return drawn;
  }

  // The operands' largest bound, which most ops that only move elements keep.
  static double BoundOf(const std::vector<Value>& operands) {
    return std::max(std::ranges::max(operands, {}, &Value::bound).bound, 4.0);
  }
  Value Moved(Expression expression, const std::vector<Value>& operands, Attributes attributes) {
    return builder_.Compute(expression, operands, BoundOf(operands), std::move(attributes));
  }
  Value Cast(const Value& x, ScalarType dtype) {
    return x.dtype == dtype ? x : Moved(EXPRESSION(x.to(dtype)), {x}, {.dtype = dtype});
  }
  Value Float(const Value& x) {
    return ir::IsFloat(x.dtype) ? x : Cast(x, dice_.Among({kFloat32, kFloat32, kFloat64}));
  }
  Value Within(const Value& x, double bound) {
    if (!ir::IsFloat(x.dtype) || builder_.values()[x.id].bound <= bound) return x;
    return builder_.Compute(EXPRESSION(x.clamp(-4, 4).round()), {x}, 4);
  }

  // A new tensor with these axes of the operand, if there is one.
  Value Fresh(const std::vector<Value>& like, std::vector<int64_t> axes, ScalarType dtype) {
    const Attributes attributes = {.k = dice_.Below(1000), .dims = std::move(axes), .dtype = dtype};
    if ((!like.empty() && like[0].depends_on_data) || dice_.OneIn(8)) {
      return builder_.Compute(EXPRESSION(Pattern(Shape(dims), dtype)), like, 4, attributes);
    }
    if (leaf_ == kNoValue && dice_.OneIn(5)) {
      return builder_.Compute(EXPRESSION(Fractions(Shape(dims), dtype, k)), like, kUnbounded,
                              attributes);
    }
    return builder_.Compute(EXPRESSION(WholeNumbers(Shape(dims), dtype, k)), like, 4, attributes);
  }

  // Whether the last sizes of `y` are those of `x` or 1.
  bool BroadcastsTo(const Value& y, const Value& x) const {
    return y.rank() <= x.rank() &&
           std::equal(y.sizes.rbegin(), y.sizes.rend(), x.sizes.rbegin(),
                      [&](const auto& a, const auto& b) { return a == b || a == builder_.unit(); });
  }

  Value Partner(const Value& x) {
    const int64_t way = dice_.Below(8);
    if (way < 4) return PickIf([&](const Value& y) { return BroadcastsTo(y, x); });
    if (way == 4 && x.rank() > 0) return Moved(dice_.Among(kRearrangements), {x}, Draw(x));
    std::vector<int64_t> axes = AxesOf(x);
    for (int64_t& axis : axes) axis = dice_.OneIn(4) ? kUnitAxis : axis;
    if (dice_.OneIn(3)) axes.erase(axes.begin(), axes.begin() + dice_.Below(x.rank() + 1));
    return Fresh({x}, axes, dice_.OneIn(2) ? x.dtype : AnyDtype());
  }

  // Turns whole numbers into indices for dimension `d` of `x`.
  Value Indices(const Value& x, int64_t d, const Value& numbers) {
    const Expression wild = EXPRESSION(y.to(kInt64).abs());
    const Expression safe = EXPRESSION(y.to(kInt64) * 7 % Size(x, d).max(1));
    return builder_.Compute(risks_errors_ && dice_.OneIn(2) ? wild : safe, {x, numbers}, kUnbounded,
                            {.d = d});
  }

  void NewInput() {
    const std::vector<int64_t> axes = SettingAxes(dice_.Among({0, 1, 2, 2, 2, 3, 3, 4}));
    Fresh({}, axes, AnyDtype());
  }

  void Unary() {
    const Value x = Pick();
    if (dice_.OneIn(2)) {
      builder_.Compute(dice_.Among(kWholeUnary), {x}, (3 * x.bound) + 4, Draw(x));
    } else {
      builder_.Compute(dice_.Among(kFractionalUnary), {x}, kUnbounded, Draw(x));
    }
  }

  void Binary() {
    std::vector<Value> pair = {Pick()};
    const bool is_any_pair = dice_.OneIn(12);
    pair.push_back(is_any_pair ? Pick() : Partner(pair[0]));
    dice_.Shuffle(pair);
    const double bound = BoundOf(pair);
    if (dice_.OneIn(4)) {
      const bool takes_risk = risks_errors_ || (ir::IsFloat(pair[0].dtype) && dice_.OneIn(3));
      builder_.Compute(takes_risk ? dice_.Among(kRiskyDivisions) : dice_.Among(kDivisions), pair,
                       kUnbounded, Draw(pair[0]));
    } else {
      builder_.Compute(dice_.Among(kWholeBinary), pair, bound * bound);
    }
    if (is_any_pair) builder_.AllowRecompiling();
  }

  void View() {
    const Value x = Pick();
    const bool is_piece = dice_.OneIn(30);
    Moved(is_piece ? dice_.Among(kPieces) : dice_.Among(kViews), {x}, Draw(x));
    if (is_piece) builder_.AllowRecompiling();
  }

  void Copy() {
    const Value x = Pick(1);
    Moved(dice_.OneIn(3) ? dice_.Among(kRearrangements) : dice_.Among(kCopies), {x}, Draw(x));
  }

  void Join() {
    const Value x = Pick(1);
    const Attributes drawn = Draw(x);
    std::vector<int64_t> axes = AxesOf(x);
    axes[drawn.d] = AnySettingAxis();
    const auto fits = [&](Value y) {
      if (y.rank() == x.rank()) y.sizes[drawn.d] = x.sizes[drawn.d];
      return y.sizes == x.sizes;
    };
    const Value y = dice_.OneIn(2) ? PickIf(fits) : Fresh({x}, axes, x.dtype);
    Moved(dice_.Among(kJoins), {x, y}, drawn);
  }

  Value Reduced(const Value& value, bool keeps_dims) {
    const Value x = Within(value, kTermBound);
    Attributes drawn = Draw(x);
    drawn.dims.resize(dice_.OneIn(2) ? 1 : 1 + dice_.Below(x.rank()));
    drawn.flag = keeps_dims;
    if (dice_.OneIn(5)) return builder_.Compute(dice_.Among(kRatios), {x}, kUnbounded, drawn);
    return builder_.Compute(dice_.Among(kReductions), {x}, BoundOf({x}) * kMaxElements, drawn);
  }

  void Reduction() { Reduced(Pick(1), dice_.OneIn(2)); }

  // The shape of softmax, in exact arithmetic.
  void Normalise() {
    const Value x = Pick(1);
    const std::vector<Value> pair = {x, Reduced(x, /*keeps_dims=*/true)};
    builder_.Compute(dice_.Among(kWholeBinary), pair, BoundOf(pair) * BoundOf(pair));
    if (!BroadcastsTo(pair[1], x)) builder_.AllowRecompiling();  // some ops never keep dimensions
  }

  void Scan() {
    const Value x = Within(Pick(1), kFactorBound);
    builder_.Compute(dice_.Among(kScans), {x}, BoundOf({x}) * kMaxElements, Draw(x));
  }

  void Product() {
    const Value x = Within(dice_.OneIn(8) ? Pick(1) : Float(Pick(1)), kFactorBound);
    std::vector<int64_t> axes = AxesOf(x);
    for (int64_t& axis : axes) axis = dice_.OneIn(4) ? kUnitAxis : axis;
    axes.resize(dice_.OneIn(2) ? 0 : std::max<int64_t>(x.rank() - 2, 0));
    axes.insert(axes.end(), {AnySettingAxis(), x.rank() - 1});
    const auto fits = [&](const Value& y) {
      return y.rank() >= 2 && y.sizes.back() == x.sizes.back() &&
             (y.rank() == 2 || y.sizes == x.sizes);
    };
    const Value y = dice_.OneIn(3) ? PickIf(fits) : Fresh({x}, axes, x.dtype);
    const Expression product = dice_.Among(kProducts);
    // See Gradient.
    if (leaf_ != kNoValue && absl::StrContains(product.text, "kFloat32")) throw Refusal();
    builder_.Compute(product, {x, Within(Cast(y, x.dtype), kFactorBound)},
                     ir::IsFloat(x.dtype) ? kTermBound : kUnbounded, Draw(x));
  }

  void Gather() {
    const Value x = Pick(1);
    const Attributes drawn = Draw(x);
    std::vector<int64_t> axes = AxesOf(x);
    axes[drawn.d] = AnySettingAxis();
    if (dice_.OneIn(3)) {
      const Value numbers = dice_.OneIn(3) ? x : Fresh({x}, axes, kInt64);
      builder_.Compute(EXPRESSION(gather(x, d, y)), {x, Indices(x, drawn.d, numbers)}, x.bound,
                       drawn);
    } else {
      const Value moved = Moved(EXPRESSION(x.transpose(0, d)), {x}, drawn);
      const Value numbers = dice_.OneIn(2) ? Pick() : Fresh({}, {AnySettingAxis()}, kInt32);
      builder_.Compute(dice_.Among(kLookups), {moved, Indices(moved, 0, numbers)}, x.bound, drawn);
    }
  }

  void Scatter() {
    const Value x = Pick(1);
    const Attributes drawn = Draw(x);
    std::vector<int64_t> axes = AxesOf(x);
    axes[drawn.d] = AnySettingAxis();
    const Value source = dice_.OneIn(2) ? x : Fresh({x}, axes, x.dtype);
    const Value numbers = dice_.OneIn(2) ? source : Fresh({source}, AxesOf(x), kInt64);
    const std::vector<Value> operands = {x, Indices(x, drawn.d, numbers), source};
    if (dice_.OneIn(2)) {
      builder_.Compute(dice_.Among(kScatters), operands, kUnbounded, drawn);
    } else {
      builder_.Write(dice_.Among(kScattersInPlace), operands, kUnbounded, drawn);
    }
  }

  void Sort() {
    const Value x = Pick(1);
    builder_.Compute(dice_.Among(kSorts), {x}, x.bound + kMaxElements, Draw(x));
  }

  void Mask() {
    const Value x = Pick(1);
    builder_.Compute(dice_.Among(kMasks), {x}, x.bound + kMaxElements, Draw(x));
  }

  void Write() {
    const Value base = Pick();
    Value x = base;
    for (int64_t i = dice_.Below(3); i > 0; --i) x = Moved(dice_.Among(kViews), {x}, Draw(x));
    const std::vector<Value> pair = {x, Partner(x)};
    builder_.Write(dice_.Among(kWrites), pair, BoundOf(pair) * BoundOf(pair), Draw(x));
    if (dice_.OneIn(2)) Moved(EXPRESSION(x.clone()), {builder_.values()[base.id]}, {});
  }

  void Spatial() {
    const Value batch =
        dice_.OneIn(2) ? Pick(3) : Fresh({}, SettingAxes(3 + dice_.Below(2)), kInt8);
    const Value x = Within(Float(batch), kFactorBound);
    if (dice_.OneIn(2)) {
      builder_.Compute(dice_.Among(kWindows), {x}, kUnbounded, Draw(x));
    } else {
      const Value y = Within(Fresh({x}, {AnySettingAxis(), 1}, x.dtype), 4);
      const bool is_grouped = dice_.OneIn(8);
      builder_.Compute(is_grouped ? kGroupedConvolution : dice_.Among(kConvolutions), {x, y},
                       kTermBound, Draw(x));
      if (is_grouped) builder_.AllowRecompiling();
    }
  }

  void Inexact() {
    const bool is_one_op = dice_.OneIn(2);
    Value x = Pick(1);
    if (!is_one_op) x = Within(Cast(x, dice_.Among({kFloat32, kFloat64})), 4);
    const Expression expression = is_one_op ? dice_.Among(kTranscendental) : dice_.Among(kInexact);
    builder_.MarkApproximate(builder_.Compute(expression, {x}, kUnbounded, Draw(x)));
  }

  // A leaf, a few moves on it alone, and the gradient of their last result. Its terms are added in
  // no fixed order, so they are kept in float64 and small.
  void Gradient() {
    if (leaf_ != kNoValue) throw Refusal();
    const Value leaf = builder_.Compute(
        EXPRESSION(x.detach().to(kFloat64).nan_to_num().clamp(-4, 4).round().requires_grad_()),
        {Pick()}, 4);
    leaf_ = leaf.id;
    const absl::Cleanup end = [&] { leaf_ = kNoValue; };
    for (int64_t i = 2 + dice_.Below(6); i > 0; --i) TryAMove();
    const Value result = builder_.values().back();
    builder_.MarkApproximate(builder_.Compute(
        EXPRESSION(autograd::grad(x, y, Pattern(x.sym_sizes(), x.dtype()), true, flag)[0]),
        {result, leaf}, kUnbounded, Draw(result)));
  }

  void Observe() { dice_.OneIn(2) ? builder_.Sync() : builder_.Read(Pick()); }

  Dice dice_;
  Builder builder_;
  bool risks_errors_;
  std::vector<Move> moves_ = {&Generator::Binary, &Generator::View};
  ValueId leaf_ = kNoValue;  // of the gradient that is being built
};

}  // namespace

Program Generate(uint64_t seed) {
  manual_seed(seed);  // random tensors sway the sizes that the builder meets
  return Generator(seed).Run();
}

}  // namespace tenuto::fuzz
