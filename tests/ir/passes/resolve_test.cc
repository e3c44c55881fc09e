// A resolved graph must give what the recorded one gives, at any sizes that pass its guards. The
// interpreter runs recorded views as strides and resolved ones as index maps, so the two are
// independent.

#include "ir/passes/resolve.h"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <random>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "ir/interpreter/interpreter.h"
#include "ir/passes/canonicalize.h"
#include "ir/shapes/shape_inference.h"
#include "ir/text/text.h"
#include "symint/rewrite.h"
#include "tests/ir/graphs.h"

namespace tenuto::ir {
namespace {

using Words = std::vector<int32_t>;

// A random chain of ops. The program depends on one seed, and its numbers on another.
class RandomChain {
 public:
  RandomChain(uint64_t program_seed, uint64_t number_seed)
      : program_(program_seed), numbers_(number_seed) {}

  // Gives nothing if the numbers do not suit the program.
  std::optional<Graph> Build() {
    try {
      NodeId last = Input(Choose(3) + 1);
      for (int steps = Choose(5) + 1; steps > 0 && Rank(last) > 0; --steps) last = Step(last);
      graph_.outputs = {last};
      return graph_;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::vector<Array> inputs;
  std::vector<int64_t> slots;

 private:
  int Choose(int count) { return static_cast<int>(program_() % count); }
  int64_t Number(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(numbers_() % std::max<int64_t>(high - low + 1, 1));
  }
  int Rank(NodeId id) const { return graph_[id].type.rank(); }
  int64_t SizeOf(NodeId id, int dim) const { return graph_[id].type.dims[dim].constant(); }

  NodeId Input(const std::vector<int64_t>& sizes) {
    const Dims dims(sizes.begin(), sizes.end());
    std::vector<double> values(symint::Product(dims).constant());
    std::iota(values.begin(), values.end(), 1000 * inputs.size());
    slots.insert(slots.end(), sizes.begin(), sizes.end());
    inputs.push_back(ArrayOf(kInt64, sizes, values));
    return graph_.Add({.kind = prim::input,
                       .type = {.dims = dims},
                       .attrs = Attrs::Number(static_cast<int32_t>(inputs.size()) - 1)});
  }

  NodeId Input(int rank) {
    std::vector<int64_t> sizes(rank);
    for (int64_t& size : sizes) size = Number(0, 7) == 0 ? 0 : Number(1, 4);
    return Input(sizes);
  }

  NodeId Integer(int64_t value) {
    slots.push_back(value);
    return graph_.Add({.kind = prim::integer, .type = {.is_size = true, .size = value}});
  }

  // A dimension, as a size node or as a plain integer that happens to equal it.
  NodeId Size(NodeId id, int dim) {
    return Choose(2) == 0 ? Add(aten::size, {id}, {dim}) : Integer(SizeOf(id, dim));
  }

  NodeId Add(OpKind kind, const std::vector<NodeId>& ids, const Words& attrs = {}) {
    Node node = {.kind = kind,
                 .origin = kind,
                 .type = {.is_size = kind.is(OpClass::kSize)},
                 .operands = {ids.begin(), ids.end()},
                 .attrs = Attrs::FromWords(attrs)};
    std::vector<const Type*> operands;
    operands.reserve(ids.size());
    for (const NodeId id : ids) operands.push_back(&graph_[id].type);
    ShapeContext context(kind);
    InferShape(kind, operands, node.attrs, context, node.type);
    return graph_.Add(std::move(node));
  }

  NodeId Reshape(NodeId x) {
    std::vector<NodeId> operands = {x};
    const bool infers = Choose(2) == 0;
    for (int d = Rank(x) - 1; d >= (infers ? 1 : 0); --d) {
      if (!infers || Choose(2) == 0) operands.push_back(Size(x, d));
    }
    return Add(aten::reshape, operands, infers ? Words{Choose(std::ssize(operands))} : Words{});
  }

  NodeId Expand(NodeId x) {
    std::vector<NodeId> operands = {x, Integer(Number(0, 2))};
    for (int d = 0; d < Rank(x); ++d) {
      operands.push_back(Integer(SizeOf(x, d) == 1 ? Number(0, 3) : SizeOf(x, d)));
    }
    return Add(aten::expand, operands);
  }

  NodeId Partner(NodeId x, int free_dim, bool may_broadcast) {
    std::vector<int64_t> sizes;
    for (int d = 0; d < Rank(x); ++d) {
      const int64_t size = may_broadcast && Number(0, 3) == 0 ? 1 : SizeOf(x, d);
      sizes.push_back(d == free_dim || (may_broadcast && SizeOf(x, d) == 1) ? Number(0, 3) : size);
    }
    return Input(sizes);
  }

  NodeId Step(NodeId x) {
    const int dim = Choose(Rank(x));
    const int64_t size = SizeOf(x, dim);
    switch (Choose(13)) {
      case 0: {
        Words order(Rank(x));
        std::iota(order.begin(), order.end(), 0);
        std::rotate(order.begin(), order.begin() + dim, order.end());
        return Add(aten::permute, {x}, order);
      }
      case 1:
        return Add(aten::narrow, {x, Integer(Number(-size, size)), Integer(Number(0, 2))}, {dim});
      case 2:
        return Add(aten::slice,
                   {x, Integer(Number(-5, 2)), Integer(Number(-2, 6)), Integer(Number(1, 3))},
                   {dim});
      case 3:
        return Add(aten::select, {x, Integer(Number(-size, size - 1))}, {dim});
      case 4:
        return Add(aten::flip, {x}, {dim});
      case 5:
        return Add(aten::unfold, {x, Integer(Number(0, size)), Integer(Number(1, 2))}, {dim});
      case 6:
        return Add(aten::as_strided,
                   {x, Integer(Number(0, 2)), Integer(Number(0, 2)), Integer(Number(0, 1))});
      case 7:
        return Expand(x);
      case 8:
        return Add(aten::sub, {x, Add(aten::sum, {x}, {1, dim})});
      case 9:
        return Add(aten::sub, {x, Partner(x, -1, /*may_broadcast=*/true)});
      case 10:
        return Add(aten::cat, {x, Partner(x, dim, /*may_broadcast=*/false)}, {dim});
      default:
        return Reshape(x);
    }
  }

  std::mt19937_64 program_, numbers_;
  Graph graph_;
};

// The values of the launch symbols, unless a guard fails.
std::optional<symint::Substitution> Launch(const Resolved& resolved,
                                           const std::vector<int64_t>& slots) {
  symint::Substitution values;
  for (size_t i = 0; i < slots.size(); ++i) values[resolved.slots.at(i)] = slots[i];
  for (const Definition& definition : resolved.definitions) {
    values[definition.symbol] = Substitute(definition.value, values);
  }
  const bool passes = std::ranges::all_of(resolved.guards, [&](const Check& guard) {
    return Holds(guard.kind, Substitute(guard.a, values).constant(),
                 Substitute(guard.b, values).constant());
  });
  return passes ? std::optional(values) : std::nullopt;
}

std::vector<Array> RunCanonical(const Canonical& canonical, const symint::Substitution& values,
                                const std::vector<Array>& recorded_inputs) {
  std::vector<Array> inputs;
  inputs.reserve(canonical.inputs.size());
  for (const int32_t number : canonical.inputs) inputs.push_back(recorded_inputs[number]);
  symint::Substitution renamed;
  for (int64_t id = 0; id < std::ssize(canonical.symbols); ++id) {
    const Expr& old = canonical.symbols[id];
    renamed[old.is(symint::AtomKind::kSize) ? Expr::Size(id) : Expr::Integer(id)] = values.at(old);
  }
  return Interpret(canonical.graph, inputs, {}, renamed);
}

TEST(ResolveTest, RandomChainsKeepTheirValuesAtOtherSizes) {
  int reused = 0;
  const uint64_t first = uint64_t{10000} * GTEST_FLAG_GET(random_seed);
  for (uint64_t program = first; program < first + 1500; ++program) {
    const std::optional<Graph> recorded = RandomChain(program, program).Build();
    if (!recorded) continue;
    SCOPED_TRACE(Print(*recorded));
    const Resolved resolved = Resolve(*recorded);
    const Canonical canonical = Canonicalize(resolved.graph);
    SCOPED_TRACE(Print(canonical.graph));
    ASSERT_EQ(Parse(Print(canonical.graph)), canonical.graph);

    for (uint64_t numbers = program; numbers < program + 8; ++numbers) {
      RandomChain chain(program, numbers);
      const std::optional<Graph> other = chain.Build();
      if (!other) continue;
      const std::optional<symint::Substitution> values = Launch(resolved, chain.slots);
      ASSERT_TRUE(values || numbers != program) << "a guard refuses the call that it came from";
      if (!values) continue;
      reused += numbers != program ? 1 : 0;
      SCOPED_TRACE(Print(*other));
      std::vector<Array> actual;
      ASSERT_NO_THROW(actual = RunCanonical(canonical, *values, chain.inputs));
      ASSERT_EQ(Show(actual), Show(Interpret(*other, chain.inputs)));
    }
  }
  EXPECT_GT(reused, 2000);
}

TEST(ResolveTest, GuardsRefuseSizesThatTheOpsWouldRefuse) {
  const Resolved resolved = Resolve(RecordedGraph(R"(
    %x = prim::input() {0} : f32[6]
    %rows = prim::integer() : size = 2
    %y = aten::reshape(%x, %rows) {1} : f32[2, 3]
    return %y)"));
  EXPECT_TRUE(Launch(resolved, {12, 4}));
  EXPECT_TRUE(Launch(resolved, {0, 1}));
  EXPECT_FALSE(Launch(resolved, {7, 2}));
  EXPECT_FALSE(Launch(resolved, {0, 0}));
  EXPECT_FALSE(Launch(resolved, {6, -2}));
}

TEST(ResolveTest, EqualSizesStayApartUnlessAnOpJoinsThem) {
  const Resolved resolved =
      Resolve(RecordedGraph("\n%x = prim::input() {0} : f32[3, 3]\nreturn %x"));
  EXPECT_EQ(ToString(resolved.graph[0].type), "f32[s0, s1]");
  EXPECT_TRUE(resolved.guards.empty());
}

}  // namespace
}  // namespace tenuto::ir
