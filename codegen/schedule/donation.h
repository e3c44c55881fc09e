#pragma once

// Where a kernel may write over something that it reads for the last time.

#include <vector>
#include "codegen/fusion/groups.h"
#include "codegen/kernel/kernel.h"
#include "ir/graph.h"

namespace tenuto::codegen {

// For each stored node, the last group to read it. It is null for an output of the graph.
using LastReaders = std::vector<const Group*>;

// Whether a stage reads `buffer` only at the very element that it writes.
bool ReadsOnlyWhereItWrites(const Stage& stage, StorageId buffer, const Statement& write);

// An output of the graph that may take the memory of an input, if the caller donates that.
struct Donation {
  StorageId output;
  ir::NodeId input;
};
// Only a pointwise kernel has any.
std::vector<Donation> FindDonations(const ir::Graph& graph, const Group& group,
                                    const Kernel& kernel, const LastReaders& last_readers);

}  // namespace tenuto::codegen
