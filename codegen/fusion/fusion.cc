#include "codegen/fusion/fusion.h"

#include <utility>
#include <vector>

#include "codegen/fusion/chains.h"
#include "codegen/fusion/side_by_side.h"

namespace tenuto::codegen {

std::vector<Group> GroupsFor(const ir::Graph& graph, StoragePlan& storage) {
  std::vector<Group> groups = Fuse(graph, storage);
  if (!storage.target().is_gpu()) return FormChains(graph, storage, std::move(groups));
  return PutSideBySide(graph, JoinTwinProducts(graph, std::move(groups)));
}

}  // namespace tenuto::codegen
