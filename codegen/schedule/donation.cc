#include "codegen/schedule/donation.h"

#include <algorithm>
#include <vector>
#include "absl/algorithm/container.h"

namespace tenuto::codegen {

bool ReadsOnlyWhereItWrites(const Stage& stage, StorageId buffer, const Statement& write) {
  return std::ranges::all_of(stage.values, [&](const Value& value) {
    return !value.reads_buffer() || value.source != buffer ||
           (value.op == Value::Op::kLoad && !stage.is_serial && value.expr == write.address);
  });
}

std::vector<Donation> FindDonations(const ir::Graph& graph, const Group& group,
                                    const Kernel& kernel, const LastReaders& last_readers) {
  const Stage& stage = kernel.stages[0];
  if (kernel.stages.size() > 1 || !stage.loops.empty()) return {};
  std::vector<Donation> donations;
  std::vector<ir::NodeId> taken;
  // A product is still reading its operands while its epilogue writes.
  if (kernel.role == Kernel::Role::kEpilogue) taken = group.members[0].reads;
  for (const Statement& store : stage.statements) {
    if (store.buffer == kNone || last_readers[store.buffer] != nullptr) continue;
    const auto is_dead = [&](const Value& load) {
      if (load.op != Value::Op::kLoad || load.source < 0) return false;
      const ir::Node& input = graph[load.source];
      return input.kind == prim::input && last_readers[load.source] == &group &&
             input.type == graph[store.buffer].type && !absl::c_linear_search(taken, load.source) &&
             ReadsOnlyWhereItWrites(stage, load.source, store);
    };
    const auto donor = std::ranges::find_if(stage.values, is_dead);
    if (donor == stage.values.end()) continue;
    donations.push_back({store.buffer, taken.emplace_back(donor->source)});
  }
  return donations;
}

}  // namespace tenuto::codegen
