#include "runtime/serialized/stored_program.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/escaping.h"
#include "files/json.h"
#include "tenuto/error.h"

using nlohmann::json;

template <typename T>
json Written(const T& field) {
  return json(field);
}
template <typename T>
json Written(const std::optional<T>& field) {
  return field ? json(*field) : json();
}

template <typename T>
void Read(const json& stored, T& field) {
  stored.get_to(field);
}
template <typename T>
void Read(const json& stored, std::optional<T>& field) {
  if (!stored.is_null()) field = stored.get<T>();
}

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the library looks for
// these

// A struct is the list of these fields of `x`. New fields go last, and keep their defaults in a
// list that was stored before them.
#define TENUTO_STORED(Type, ...)                                                               \
  static void to_json(json& list, const Type& x) {                                             \
    std::apply([&](const auto&... f) { list = json::array({Written(f)...}); },                 \
               std::tie(__VA_ARGS__));                                                         \
  }                                                                                            \
  static void from_json(const json& list, Type& x) {                                           \
    size_t i = 0;                                                                              \
    std::apply([&](auto&... f) { ((i < list.size() ? Read(list.at(i++), f) : void()), ...); }, \
               std::tie(__VA_ARGS__));                                                         \
  }

namespace tenuto::symint {

TENUTO_STORED(Tape::Instruction, x.op, x.a, x.b)
static void to_json(json& list, const Tape& tape) { list = tape.code(); }
static void from_json(const json& list, Tape& tape) {
  tape = Tape(list.get<std::vector<Tape::Instruction>>());
}

}  // namespace tenuto::symint

namespace tenuto::ir {

static void to_json(json& name, const OpKind& op) {
  if (op != OpKind()) name = op.name();
}
static void from_json(const json& name, OpKind& op) {
  op = name.is_null() ? OpKind() : OpKind::Intern(name.get<std::string>());
}
TENUTO_STORED(Check, x.kind, x.origin, x.message)

}  // namespace tenuto::ir

namespace tenuto::runtime {

static void to_json(json& list, const CodeImagePtr& x) {
  list = json::array({absl::Base64Escape(x->bytes), x->functions, x->imports});
}
static void from_json(const json& list, CodeImagePtr& image) {
  CodeImage x;
  if (!absl::Base64Unescape(list.at(0).get_ref<const std::string&>(), &x.bytes)) {
    throw Error("the code is damaged");
  }
  list.at(1).get_to(x.functions);
  list.at(2).get_to(x.imports);
  image = std::make_shared<CodeImage>(std::move(x));
}

TENUTO_STORED(KernelCall, x.kernel, x.buffers, x.sizes, x.scalars, x.faults, x.operations,
              x.fingerprint)
TENUTO_STORED(LoopStep, x.call, x.rows, x.elements, x.cost, x.lane_extent)
TENUTO_STORED(MatrixOperand::Digit, x.size, x.stride)
TENUTO_STORED(MatrixOperand, x.buffer, x.offset, x.axes, x.prologue)
TENUTO_STORED(MatmulStep, x.dtype, x.batches, x.m, x.n, x.k, x.a, x.b, x.epilogue, x.form,
              x.row_product, x.has_flat_epilogue)
TENUTO_STORED(AttentionStep::Backward, x.forward_result, x.gradient)
TENUTO_STORED(AttentionStep, x.dtype, x.heads, x.key_group, x.value_group, x.queries, x.keys,
              x.width, x.value_width, x.query, x.key, x.value, x.mask, x.is_causal, x.scale,
              x.result, x.backward)
TENUTO_STORED(ChainStep, x.first, x.middle, x.second, x.windows)
TENUTO_STORED(CopyStep, x.from, x.to)
TENUTO_STORED(SortStep, x.from, x.to, x.rows, x.length, x.k, x.descending)
TENUTO_STORED(CallStep::Operand, x.buffer, x.rows, x.columns, x.parts)
TENUTO_STORED(CallStep, x.function, x.options, x.operands, x.result, x.batches, x.length)
TENUTO_STORED(CountStep, x.from, x.count)
TENUTO_STORED(NonzeroStep, x.mask, x.to, x.sizes)
TENUTO_STORED(GridStep::Part, x.call, x.is_wanted, x.lines, x.columns, x.length, x.layout, x.lanes,
              x.is_serial, x.reuses_loads, x.cached_bytes, x.split_results)
TENUTO_STORED(GridStep, x.parts)
TENUTO_STORED(BlasStep::Operand, x.buffer, x.offset, x.batch_stride, x.stride, x.is_transposed)
TENUTO_STORED(BlasStep, x.is_wanted, x.batches, x.m, x.n, x.k, x.a, x.b, x.result)

static void to_json(json& pair, const Step& step) {
  std::visit([&](const auto& kind) { pair = json::array({step.index(), kind}); }, step);
}
template <size_t kKind = 0>
static void from_json(const json& pair, Step& step) {
  if constexpr (kKind == std::variant_size_v<Step>) {
    throw Error("a step is of an unknown kind");
  } else if (pair.at(0) == kKind) {
    pair.at(1).get_to(step.emplace<kKind>());
  } else {
    from_json<kKind + 1>(pair, step);
  }
}

// One number, which for the tiles of panels is the dtype's own.
static void to_json(json& number, const Routine& x) {
  number = static_cast<int>(x.dtype) | static_cast<int>(x.kind) << 8 |
           static_cast<int>(x.mask_dtype) << 16;
}
static void from_json(const json& number, Routine& x) {
  const auto byte = [&](int i) { return number.get<int>() >> (8 * i) & 0xff; };
  x = {static_cast<Routine::Kind>(byte(1)), static_cast<ir::DType>(byte(0)),
       static_cast<ir::DType>(byte(2))};
}

TENUTO_STORED(StepLabel, x.name, x.ops)
TENUTO_STORED(SizeCheck, x.check, x.a, x.b)
TENUTO_STORED(Segment, x.tape_end, x.checks, x.new_buffers, x.steps, x.labels, x.dead_allocations)
TENUTO_STORED(PlannedBuffer, x.dtype, x.elements, x.is_per_thread, x.allocation, x.donor)
TENUTO_STORED(FaultSite, x.node, x.origin, x.dim, x.size)
TENUTO_STORED(Program, x.tape, x.symbols, x.buffers, x.allocation_count, x.segments, x.fault_sites,
              x.outputs, x.output_sizes)
TENUTO_STORED(Binding, x.inputs, x.scalars, x.tape, x.slots, x.symbols, x.guards)

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

// The text is [program, [kernels, images by routine], parameters by routine].
std::string StoreProgram(const CompiledProgram& compiled) {
  std::map<Routine, std::vector<CodeImagePtr>> images;
  std::map<Routine, std::vector<int64_t>> parameters;
  for (const auto& [routine, code] : compiled.code.routines) {
    images[routine] = code.images;
    parameters[routine] = code.parameters;
  }
  return json::array({compiled.program, json::array({compiled.code.kernels, images}), parameters})
      .dump();
}

std::shared_ptr<const CompiledProgram> ParseProgram(std::string_view text) {
  const json parts = files::ParseWholeJson(text);
  const auto compiled = std::make_shared<CompiledProgram>(parts.at(0).get<Program>());
  parts.at(1).at(0).get_to(compiled->code.kernels);
  auto parameters = parts.at(2).get<std::map<Routine, std::vector<int64_t>>>();
  for (auto& [routine, images] :
       parts.at(1).at(1).get<std::map<Routine, std::vector<CodeImagePtr>>>()) {
    compiled->code.routines[routine] = {std::move(images), std::move(parameters[routine])};
  }
  return compiled;
}

std::string StoreBinding(const Binding& binding) { return json(binding).dump(); }

Binding ParseBinding(std::string_view text) { return files::ParseWholeJson(text).get<Binding>(); }

}  // namespace tenuto::runtime
