#include "codegen/kernel/long_rows.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "symint/rewrite.h"

namespace tenuto::codegen {
namespace {

using Op = Statement::Op;

constexpr int64_t kChunkElements = 1 << 15;  // at least
constexpr int64_t kFewestChunks = 4;
constexpr int64_t kTasks = 128;  // rows times chunks
// With more rows than this, passes that follow one another in the cache are worth more than
// threads.
constexpr int64_t kMostRowsOfPasses = 8;
constexpr int64_t kWidestStep = 64;  // the rows that one task takes, if lanes span them
constexpr int64_t kFirstSymbol = int64_t{1} << 24;

// A scan's chunk starts from a total that was added in another order. Where that could show, as in
// a sum of positive numbers that goes down, the scan stays whole.
bool MayBeChunked(const Statement& statement) {
  return statement.op != Op::kScan ||
         (statement.combine == aten::add &&
          (!ir::IsFloat(statement.dtype) || statement.dtype == kFloat32));
}

ValueId Append(Stage& stage, Value value) {
  stage.values.push_back(std::move(value));
  return static_cast<ValueId>(stage.values.size() - 1);
}

class Chunker {
 public:
  Chunker(const Kernel& kernel, StorageId& next_id) : kernel_(kernel), next_id_(next_id) {}

  std::optional<ChunkedRows> Run() {
    if (!ChooseChunks()) return std::nullopt;
    for (const Loop& row : kernel_.rows) row_ = (row_ * row.extent) + row.variable;
    for (Stage stage : kernel_.stages) {
      KeepRowsApart(stage);
      if (stage.loops.empty()) {
        waiting_.push_back(std::move(stage));
      } else {
        stage.is_serial ? AddScan(std::move(stage)) : AddPass(std::move(stage));
      }
    }
    if (std::ranges::any_of(waiting_, Stores)) {
      result_.passes.push_back(
          {kernel_.rows, kernel_.lanes_span_rows, kernel_.role, waiting_, kernel_.faults});
    }
    return std::move(result_);
  }

 private:
  static bool Stores(const Stage& stage) {
    return std::ranges::any_of(stage.statements, [](const auto& s) { return s.buffer != kNone; });
  }

  // The simplifier would labour over these in every address.
  Expr Define(const Expr& value) {
    const Expr symbol = Expr::Size(kFirstSymbol + next_id_++);
    result_.definitions.push_back({symbol, value});
    return symbol;
  }

  bool ChooseChunks() {
    int passes = 0;
    Expr length;
    for (const Stage& stage : kernel_.stages) {
      if (!std::ranges::all_of(stage.statements, MayBeChunked)) return false;
      if (!stage.loops.empty() && passes++ == 0) length = TripCount(stage.loops);
    }
    Expr rows = TripCount(kernel_.rows);
    const Expr width = kernel_.lanes_span_rows ? Min(rows, kWidestStep) : 1;
    if (kernel_.lanes_span_rows) rows = FloorDiv(rows + kWidestStep - 1, kWidestStep);
    const int64_t most_rows = passes > 1 ? kMostRowsOfPasses : kTasks / kFewestChunks;
    const int64_t most_width = kernel_.lanes_span_rows ? kWidestStep : 1;
    if (passes == 0 || (rows.is_constant() && rows.constant() > most_rows) ||
        (length.is_constant() && length.constant() < kFewestChunks * kChunkElements / most_width)) {
      return false;
    }
    rows = Define(rows);
    const Expr most =
        Define(FloorDiv(Min(length, kTasks * kChunkElements) * width, kChunkElements));
    const auto step = [](const Expr& e) { return Min(Max(e, 0), 1); };
    result_.is_wanted = Define(Min(step(most - kFewestChunks + 1), step(most_rows + 1 - rows)));
    chunks_ = Define(Max(Min(most, FloorDiv(kTasks, Max(rows, 1))), 1));
    return true;
  }

  StorageId NewTemporary(DType dtype, const Expr& for_each_row) {
    const Expr elements = result_.is_wanted * TripCount(kernel_.rows) * for_each_row;
    return result_.temporaries.emplace_back(next_id_++, dtype, elements).id;
  }

  // What a thread kept of its present row must now last from one pass to the next.
  void KeepRowsApart(Stage& stage) {
    const Expr thread = Variable(Given::kThread);
    for (Statement& store : stage.statements) {
      if (!Contains(store.address, thread)) continue;
      const Expr pitch = Coefficient(store.address, thread).value_or(0);
      store.buffer = row_buffers_[store.buffer] = NewTemporary(store.dtype, pitch);
    }
    for (Value& value : stage.values) {
      const auto found = row_buffers_.find(value.source);
      if (value.op == Value::Op::kLoad && found != row_buffers_.end()) value.source = found->second;
    }
    ForEachExpr(stage, [&](Expr& e) {
      if (Contains(e, thread)) e = Substitute(e, {{thread, row_}}, symint::Divisors::kPositive);
    });
  }

  // A chunk past the end has a negative extent, and so does nothing.
  void RestrictToChunk(Stage& stage) {
    const Loop whole = stage.loops[0];
    const Expr length = Define(FloorDiv(whole.extent + chunks_ - 1, Max(chunks_, 1)));
    const Expr offset = Variable(whole.variable.id());
    const symint::Substitution moved = {{whole.variable, (chunk_ * length) + offset}};
    ForEachExpr(stage, [&](Expr& e) {
      if (Contains(e, whole.variable)) e = Substitute(e, moved, symint::Divisors::kPositive);
    });
    stage.loops[0] = {offset, Min(length, whole.extent - (chunk_ * length))};
  }

  // Makes the reduction store its chunk's result. Gives the stage that combines the first `count`.
  Stage LeavePartial(Statement& total, const Expr& count) {
    const StorageId partials = NewTemporary(total.accumulator, chunks_);
    const Expr each = Variable(kFirstGivenId - 1), rows = TripCount(kernel_.rows);
    Stage combining = {.loops = {{each, count}}, .statements = {total}, .is_serial = true};
    combining.statements[0].value = Append(combining, {.op = Value::Op::kLoad,
                                                       .dtype = total.accumulator,
                                                       .expr = (each * rows) + row_,
                                                       .source = partials});
    total.dtype = total.accumulator;
    total.row_register = kNone;
    total.buffer = partials;
    total.address = (chunk_ * rows) + row_;
    return combining;
  }

  // Every chunk of a row stores the same results of the earlier passes, once.
  void Emit(Stage stage) {
    Kernel& pass = result_.passes.emplace_back(kernel_);
    pass.rows.insert(pass.rows.begin(), {chunk_, chunks_});
    // With no rows of its own, the lanes would span the chunks.
    pass.lanes_span_rows &= !kernel_.rows.empty();
    pass.stages = waiting_;
    pass.stages.push_back(std::move(stage));
    for (Stage& done : waiting_) {
      for (Statement& statement : done.statements) statement.buffer = kNone;
    }
  }

  void AddPass(Stage stage) {
    RestrictToChunk(stage);
    std::vector<Stage> combining;
    for (Statement& statement : stage.statements) {
      if (statement.op == Op::kReduce) combining.push_back(LeavePartial(statement, chunks_));
    }
    Emit(std::move(stage));
    waiting_.insert(waiting_.end(), combining.begin(), combining.end());
  }

  // First each chunk's total. Then the scan, whose first element takes in the totals before it.
  void AddScan(Stage scan) {
    RestrictToChunk(scan);
    Stage totals = scan;
    totals.is_serial = false;
    totals.statements[0].op = Op::kReduce;
    Stage before = LeavePartial(totals.statements[0], chunk_);
    Emit(std::move(totals));

    Statement& step = scan.statements[0];
    const DType wide = step.accumulator;
    const int32_t carry = --last_register_;
    before.statements[0].dtype = wide;
    before.statements[0].buffer = kNone;
    before.statements[0].address = 0;
    before.statements[0].row_register = carry;
    const auto compute = [&](ir::OpKind kind, absl::InlinedVector<ValueId, 3> operands) {
      return Append(scan, {Value::Op::kCompute, wide, kind, std::move(operands)});
    };
    const ValueId own = step.dtype == wide ? step.value : compute(aten::to, {step.value});
    const ValueId earlier =
        Append(scan, {.op = Value::Op::kRowValue, .dtype = wide, .source = carry});
    const ValueId is_first =
        Append(scan, {.op = Value::Op::kInBounds, .dtype = kBool, .expr = -scan.loops[0].variable});
    step.value = compute(aten::where, {is_first, compute(aten::add, {earlier, own}), own});
    waiting_.push_back(std::move(before));
    Emit(std::move(scan));
    waiting_.pop_back();
  }

  const Kernel& kernel_;
  StorageId& next_id_;
  ChunkedRows result_;
  const Expr chunk_ = Variable(kFirstInnerId - 1);
  Expr chunks_, row_;
  // The stages that give each pass the row's values so far.
  std::vector<Stage> waiting_;
  absl::flat_hash_map<StorageId, StorageId> row_buffers_;
  int32_t last_register_ = INT32_MAX;
};

}  // namespace

std::optional<ChunkedRows> ChunkLongRows(const Kernel& kernel, StorageId& next_id) {
  // A scan shares its stage with nothing, unless it has no loop left.
  const auto is_plain = [](const Stage& stage) {
    return !stage.is_serial || (stage.loops.size() == 1 && stage.statements.size() == 1);
  };
  if (!std::ranges::all_of(kernel.stages, is_plain)) return std::nullopt;
  return Chunker(kernel, next_id).Run();
}

}  // namespace tenuto::codegen
