#include "codegen/llvm/nvptx/part_emitter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "codegen/gpu/lanes.h"
#include "codegen/gpu/thread_plan.h"
#include "codegen/llvm/nvptx/gpu_stage.h"
#include "runtime/cuda/kernel_abi.h"

namespace tenuto::codegen {
namespace {

using Layout = ThreadPlan::Layout;
using runtime::cuda::kPartWords;
using runtime::cuda::PartWords;

// What a thread knows of the team that shares its row.
struct Team {
  Lanes size, member;
  Lanes distance;       // between the threads of neighbouring members
  Lanes splits, share;  // the blocks that take the row together, and which of them this is
  Lanes item_block, item;
  Lanes is_live;  // the item exists. With several splits, only the last block stays live.
  Lanes is_first_row, rows_ahead;
};

class PartEmitter {
 public:
  PartEmitter(const AbstractKernel& part, const Emitter& emitter, const Threads& threads,
              std::span<llvm::Value* const> words, Lanes block)
      : plan_(PlanThreads(part.kernel)),
        threads_(threads),
        builder_(emitter.builder),
        context_{emitter},
        words_(words),
        top_{IndexEmitter(builder_)},
        block_(Small(block - Word(offsetof(PartWords, first_block)))) {
    auto next = words.begin() + kPartWords;
    for (int i = 0; i < part.buffers; ++i)
      context_.buffers.push_back(threads.GlobalPointer(*next++));
    for (int i = 0; i < part.sizes; ++i)
      top_.index.Bind(Expr::Integer(i), context_.sizes.emplace_back(*next++));
    for (int i = 0; i < part.scalars; ++i) context_.scalars.push_back(*next++);
    while (next != words.end()) context_.faults.push_back(threads.GlobalPointer(*next++));
  }

  void Emit() {
    const int lanes = plan_.wide.lanes;
    if (plan_.layout == Layout::kElements) {
      const std::vector<Loop>& rows = plan_.narrow.kernel.rows;
      const Lanes columns = rows.empty() ? Number(1) : Evaluate(rows.back().extent);
      const Lanes vectors =
          lanes == 1 ? Number(0) : Select(IsAligned(), Quotient(columns, Number(lanes)), Number(0));
      if (lanes > 1) EmitElements(plan_.wide, Number(0), vectors);
      return EmitElements(plan_.narrow, vectors * lanes, columns);
    }
    if (lanes == 1) {
      EmitTeams(plan_.narrow);
    } else {
      If(
          builder_, (IsAligned() & HasWholeVectors()).value(),
          [&] { return EmitTeams(plan_.wide), State(); },
          [&] { return EmitTeams(plan_.narrow), State(); });
    }
    // The block's next work may lay out its shared memory in another way.
    if (plan_.cached_bytes > 0) threads_.Barrier();
  }

 private:
  Lanes Number(int64_t value) const { return threads_.Number(value); }
  Lanes Word(size_t offset) const { return Number(0).With(words_[offset / sizeof(int64_t)]); }
  Lanes SmallWord(size_t offset) const { return Small(Word(offset)); }
  Lanes Evaluate(const Expr& size) { return Number(0).With(IndexEmitter(top_.index).Scalar(size)); }

  Lanes IsAligned() {
    Lanes odd_bits = Number(0);
    const auto require = [&](StorageId buffer, const Expr& address, DType dtype) {
      const auto [elements, sizes] = AlignmentOf(address, dtype, plan_.wide.lanes);
      if (elements == 1) return;
      const Lanes start = odd_bits.With(words_[kPartWords + buffer]);
      odd_bits = odd_bits | (start & ((elements * ir::ByteSize(dtype)) - 1));
      for (const Expr& size : sizes) odd_bits = odd_bits | (Evaluate(size) & (elements - 1));
    };
    for (const Stage& stage : plan_.wide.kernel.stages) {
      for (const Value& value : stage.values) {
        if (value.op == Value::Op::kLoad) require(value.source, value.expr, value.dtype);
      }
      for (const Statement& store : stage.statements) {
        if (store.buffer != kNone) require(store.buffer, store.address, store.dtype);
      }
    }
    return odd_bits == 0;
  }

  Lanes HasWholeVectors() {
    const Kernel& kernel = plan_.wide.kernel;
    Lanes all = plan_.layout == Layout::kRows ? Number(0) : Evaluate(kernel.rows.back().extent);
    for (const Stage& stage : kernel.stages) {
      if (plan_.layout == Layout::kRows && !stage.loops.empty())
        all = all | Evaluate(stage.loops.back().extent);
    }
    return (all & (plan_.wide.lanes - 1)) == 0;
  }

  static void BindLanes(Position& at, int lanes) {
    if (lanes > 1) at.index.BindLanes(LaneVariable(lanes), at.index.Scalar(0), at.lanes = lanes);
  }

  // The iterations of a nest whose last loop takes that many lanes at once.
  Lanes Count(std::span<const Loop> loops, int lanes) {
    return Quotient(Evaluate(TripCount(loops)), Number(lanes));
  }

  // Gives the loops' variables their values in that iteration.
  void Bind(Position& at, std::span<const Loop> loops, int lanes, Lanes iteration) {
    for (size_t d = loops.size(); d-- > 1;) {
      // A loop with no iterations only gets here in a thread that is not live.
      const Lanes radix =
          Intrinsic(llvm::Intrinsic::smax,
                    {Count(loops.subspan(d, 1), d + 1 == loops.size() ? lanes : 1), Number(1)});
      const Lanes rest = Quotient(iteration, radix);
      at.index.Bind(loops[d].variable, (iteration - (rest * radix)).value());
      iteration = rest;
    }
    if (!loops.empty()) at.index.Bind(loops[0].variable, iteration.value());
    BindLanes(at, lanes);
  }

  void EmitOnce(GpuStage& stage, Position at) {
    State accumulators = stage.InitialAccumulators(at.lanes);
    stage.EmitBody(at, accumulators);
    stage.Finish(at, accumulators);
  }

  // The last row loop from `begin` to `end`, on every line. A thread keeps its column while it goes
  // down the lines, so it loads only once what they all share.
  void EmitElements(const KernelVersion& version, Lanes begin, Lanes end) {
    const Kernel& kernel = version.kernel;
    const Lanes id = Small((block_ * threads_.block_size()) + threads_.thread());
    const Lanes all = Small(Word(offsetof(PartWords, blocks)) * threads_.block_size());
    const auto emit_stages = [&](const Position& at) {
      for (size_t s = 0; s < kernel.stages.size(); ++s) {
        GpuStage stage(context_, threads_, version, s);
        EmitOnce(stage, at);
      }
    };
    if (kernel.rows.size() <= 1) {
      Stride(begin + id, end, all, {}, [&](Lanes column, State&) {
        Position at = top_;
        Bind(at, kernel.rows, version.lanes, column);
        emit_stages(at);
      });
      return;
    }
    const std::span<const Loop> outer = std::span(kernel.rows).first(kernel.rows.size() - 1);
    When(builder_, (begin < end).value(), [&] {
      const Lanes group = Number(plan_.line_group), lines = Count(outer, 1);
      const Lanes groups = SmallQuotient(all, group), own_group = SmallQuotient(id, group);
      const Lanes across = Small(Least(end - begin, groups)), down = SmallQuotient(groups, across);
      const Lanes own_line = SmallQuotient(own_group, across);
      const Lanes first_line = (own_line * group) + (id - (own_group * group));
      When(builder_, ((own_line < down) & (first_line < lines)).value(), [&] {
        Stride(begin + own_group - (own_line * across), end, across, {}, [&](Lanes column, State&) {
          Position in_column = top_;
          Bind(in_column, {&kernel.rows.back(), 1}, version.lanes, column);
          if (kernel.stages.size() == 1)
            GpuStage(context_, threads_, version, 0).EmitValues(in_column);
          Stride(first_line, lines, down * group, {}, [&](Lanes line, State&) {
            Position at = in_column;
            Bind(at, outer, 1, line);
            emit_stages(at);
          });
        });
      });
    });
  }

  void EmitTeams(const KernelVersion& version) {
    const bool is_along = plan_.layout == Layout::kRows;
    const int row_lanes = is_along ? 1 : version.lanes;
    const Lanes log2 = plan_.is_serial ? Number(0) : SmallWord(offsetof(PartWords, team_log2));
    const Lanes size = Small(Number(1) << log2), teams = Small(threads_.block_size() >> log2),
                thread = threads_.thread();
    const Lanes splits =
        plan_.split_results > 0 ? SmallWord(offsetof(PartWords, splits)) : Number(1);
    const Lanes first = SmallQuotient(block_, splits),
                step = SmallQuotient(SmallWord(offsetof(PartWords, blocks)), splits);
    const Lanes member = is_along ? thread & (size - 1) : SmallQuotient(thread, teams);
    const Lanes own_team = is_along ? Small(thread >> log2) : thread & (teams - 1);
    const Lanes items = Count(version.kernel.rows, row_lanes), ahead = Small(step * teams);
    Stride(first * teams, items, ahead, {first.value()}, [&](Lanes first_item, State& counter) {
      const Lanes item_block = first.With(counter[0]), item = first_item + own_team;
      counter[0] = (item_block + step).value();
      Team team = {size,
                   member,
                   is_along ? Number(1) : teams,
                   splits,
                   Small(block_ - (first * splits)),
                   item_block,
                   item,
                   item < items,
                   item_block == first,
                   Select(item + ahead < items, ahead, Number(0))};
      Position row = top_;
      Bind(row, version.kernel.rows, row_lanes, item);
      for (size_t s = 0; s < version.kernel.stages.size(); ++s) {
        if (version.NeedsBarrierBefore(s)) threads_.Barrier();
        GpuStage emitter(context_, threads_, version, s);
        const Stage& stage = version.kernel.stages[s];
        const int stage_lanes = is_along ? version.lanes : 1;
        if (stage.loops.empty()) {
          EmitOncePerRow(stage, emitter, team, row);
        } else if (is_along && IsScan(stage)) {
          EmitScan(stage, emitter, team, row, stage_lanes);
        } else {
          EmitLoops(stage, emitter, team, row, stage_lanes);
        }
      }
    });
  }

  // Every member computes what later stages need, and the first one stores.
  void EmitOncePerRow(const Stage& stage, GpuStage& emitter, const Team& team, Position at) {
    std::vector<int32_t> registers;
    for (const Statement& statement : stage.statements) {
      if (statement.row_register != kNone) registers.push_back(statement.row_register);
    }
    if (!registers.empty()) at.may_store = (team.member == 0).value();
    State results;
    const auto compute = [&] {
      EmitOnce(emitter, at);
      for (const int32_t r : registers) results.push_back(context_.row_registers.at(r));
      return results;
    };
    const auto skip = [&] {
      State zeros;
      for (llvm::Value* result : results)
        zeros.push_back(llvm::Constant::getNullValue(result->getType()));
      return zeros;
    };
    const Lanes runs = registers.empty() ? team.is_live & (team.member == 0) : team.is_live;
    const State merged = If(builder_, runs.value(), compute, skip);
    for (size_t i = 0; i < registers.size(); ++i) context_.row_registers[registers[i]] = merged[i];
  }

  void EmitScan(const Stage& stage, GpuStage& emitter, const Team& team, const Position& row,
                int lanes) {
    const Lanes count = Count(stage.loops, lanes);
    Stride(Number(0), count, team.size, emitter.InitialAccumulators(0),
           [&](Lanes first, State& so_far) {
             Position at = row;
             Bind(at, stage.loops, lanes, first + team.member);
             emitter.EmitScanStep(at, team.is_live & (first + team.member < count), team.size,
                                  so_far[0]);
           });
  }

  void EmitLoops(const Stage& stage, GpuStage& emitter, Team& team, Position row, int lanes) {
    const Lanes count = Count(stage.loops, lanes),
                first = Small((team.share * team.size) + team.member);
    State initial = emitter.InitialAccumulators(lanes > 1 ? lanes : row.lanes);
    const auto loop = [&] {
      Position outside = row;
      emitter.EmitValues(outside);
      const Lanes step = Small(team.size * team.splits);
      // The state ends in the count of the thread's iterations.
      const auto iterate = [&](Lanes i, State& state) {
        const Lanes iteration = i.With(state.pop_back_val());
        emitter.cache_place = {iteration.ZeroExtend(64),
                               SmallWord(offsetof(PartWords, cache_slots)), team.is_first_row,
                               team.rows_ahead};
        Position at = outside;
        Bind(at, stage.loops, lanes, i);
        emitter.EmitBody(at, state);
        state.push_back((iteration + 1).value());
      };
      State state = initial;
      state.push_back(builder_.getInt32(0));
      Lanes next = first;
      if (const int64_t copies = std::max(lanes, row.lanes) > 1 ? plan_.unrolling : 1; copies > 1) {
        state.insert(state.begin(), first.value());
        state = Stride(first, count - (step * (copies - 1)), step * copies, state,
                       [&](Lanes i, State& own) {
                         own.erase(own.begin());
                         for (int64_t copy = 0; copy < copies; ++copy)
                           iterate(i + (step * copy), own);
                         own.insert(own.begin(), (i + (step * copies)).value());
                       });
        next = next.With(state.front());
        state.erase(state.begin());
      }
      state = Stride(next, count, step, state, iterate);
      emitter.cache_place.reset();
      state.pop_back();
      return state;
    };
    State totals =
        If(builder_, (team.is_live & (first < count)).value(), loop, [&] { return initial; });
    if (totals.empty()) return;
    if (lanes > 1) totals = emitter.Folded(totals);
    if (!plan_.is_serial) totals = OverTeam(emitter, team, totals);
    if (plan_.split_results > 0) totals = OverSplits(emitter, team, totals, row.lanes);
    row.may_store = (team.is_live & (team.member == 0)).value();
    emitter.Finish(row, totals);
  }

  // Every member gets the same bits, as each pair combines in one order.
  State OverTeam(GpuStage& emitter, const Team& team, const State& own) const {
    return threads_.Butterfly(
        team.distance, team.distance * team.size, own, own.size(),
        [&](State& mine, const State& other, Lanes is_later) {
          State earlier, later;
          for (size_t i = 0; i < mine.size(); ++i) {
            earlier.push_back(builder_.CreateSelect(is_later.value(), other[i], mine[i]));
            later.push_back(builder_.CreateSelect(is_later.value(), mine[i], other[i]));
          }
          mine = emitter.Combined(earlier, later);
        });
  }

  State OverSplits(GpuStage& emitter, Team& team, const State& own, int row_lanes) {
    const auto join = [&] {
      const State scalars = Scalars(builder_, own);
      const auto place = [&](Lanes share, size_t i) {
        const Lanes index = (((team.item * team.splits) + share) * scalars.size()) + i;
        return threads_.GlobalPointer(
            (Word(offsetof(PartWords, partials)) + (index * sizeof(int64_t))).value());
      };
      When(builder_, (team.is_live & (team.member == 0)).value(), [&] {
        for (size_t i = 0; i < scalars.size(); ++i)
          builder_.CreateStore(scalars[i], place(team.share, i));
      });
      const Lanes ticket =
          Word(offsetof(PartWords, tickets)) + (team.item_block * sizeof(uint32_t));
      const Lanes stays =
          team.is_live & threads_.IsLastBlock(threads_.GlobalPointer(ticket.value()), team.splits);
      const State gathered =
          Stride(team.member, Select(stays, team.splits, Number(0)), team.size,
                 emitter.InitialAccumulators(row_lanes), [&](Lanes share, State& totals) {
                   State theirs;
                   for (size_t i = 0; i < scalars.size(); ++i) {
                     theirs.push_back(builder_.CreateLoad(scalars[i]->getType(), place(share, i),
                                                          /*isVolatile=*/true));
                   }
                   totals = emitter.Combined(totals, Reassembled(builder_, theirs, own));
                 });
      State result = OverTeam(emitter, team, gathered);
      result.push_back(stays.value());
      return result;
    };
    const auto keep = [&] {
      State result = own;
      result.push_back(team.is_live.value());
      return result;
    };
    State result = If(builder_, (team.splits > 1).value(), join, keep);
    team.is_live = team.is_live.With(result.pop_back_val());
    return result;
  }

  const ThreadPlan plan_;
  const Threads& threads_;
  llvm::IRBuilder<>& builder_;
  KernelContext context_;
  std::span<llvm::Value* const> words_;
  Position top_;
  Lanes block_;  // among the part's own
};

}  // namespace

int WordCount(const AbstractKernel& part) {
  return kPartWords + part.buffers + part.sizes + part.scalars +
         static_cast<int>(part.kernel.faults.size());
}

void EmitPart(const AbstractKernel& part, const Emitter& emitter, const Threads& threads,
              std::span<llvm::Value* const> words, Lanes block) {
  PartEmitter(part, emitter, threads, words, block).Emit();
}

}  // namespace tenuto::codegen
