// Which tensors a read stores besides those that were asked for. The choice depends on the kinds of
// the ops and never on sizes, or a new size would make a new program.

#include <algorithm>
#include <cstdint>
#include <ranges>

#include "lazy/eval/graph_walk.h"

namespace tenuto::lazy {
namespace {

// A held tensor is stored once this many reads in a row have computed it, or its operands, and not
// stored them. Otherwise a loop that reads only
// a summary of its state would make a longer graph each time.
constexpr int kMaxUnstoredDepth = 3;

}  // namespace

void GraphWalk::ChooseOutputs() {
  for (Entry& entry : entries_ | std::views::reverse) {
    entry.is_held |= entry.node->references > entry.uses;
    // A size cannot be stored, so what it measures is.
    if (!entry.is_held || !entry.node->type.is_size || entry.is_slot) continue;
    for (const Node* operand : entry.node->operands) entries_[operand->position].is_held = true;
  }
  for (Entry& entry : entries_) {
    const Node& node = *entry.node;
    if (node.type.is_size || !node.is_pending()) continue;
    entry.is_costly = node.kind.has(ir::kCostly);
    int below = 0;
    for (const Node* operand : node.operands) {
      const Entry& used = entries_[operand->position];
      if (used.is_output || operand->type.is_size) continue;
      entry.is_costly |= used.is_costly;
      below = std::max<int>(below, operand->depth > 0 ? operand->depth : used.depth - 1);
    }
    entry.depth = static_cast<int16_t>(node.depth > 0 ? node.depth : below + 1);
    entry.is_output =
        entry.is_root ||
        (entry.is_held && (entry.is_costly || node.is_state || entry.depth >= kMaxUnstoredDepth));
    if (entry.is_output) outputs.push_back(entry.node);
  }
  FindSurvivors();
}

// Views and sizes are left for the pieces that use them, so what lies under those is stored.
void GraphWalk::ChooseOutputsOfPiece() {
  for (Entry& entry : entries_ | std::views::reverse) {
    entry.is_held |= entry.node->references > entry.uses;
    entry.is_output = entry.is_held && IsComputation(*entry.node);
    if (!entry.is_held || entry.is_output || entry.is_slot) continue;
    for (const Node* operand : entry.node->operands) entries_[operand->position].is_held = true;
  }
  for (const Entry& entry : entries_) {
    if (entry.is_output) outputs.push_back(entry.node);
  }
  FindSurvivors();
}

void GraphWalk::FindSurvivors() {
  for (Entry& entry : entries_ | std::views::reverse) {
    entry.survives = !entry.is_output && (entry.survives || entry.is_held);
    if (!entry.survives || entry.is_slot) continue;
    for (const Node* operand : entry.node->operands) entries_[operand->position].survives = true;
  }
}

void GraphWalk::AgeSurvivors() {
  for (const Entry& entry : entries_) {
    if (entry.survives && !entry.node->type.is_size) entry.node->depth = entry.depth;
  }
}

}  // namespace tenuto::lazy
