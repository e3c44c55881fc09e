"""While PyTorch traces, `svdvals` and `eigvalsh` also ask for vectors, in case a gradient needs
them. Those cost several times as much as the values."""

import torch
from torch.fx import Graph

aten = torch.ops.aten

# Which result holds the values, and the name of the third argument, which asks for the others.
_OPS = {aten._linalg_eigh.default: (0, "compute_v"), aten._linalg_svd.default: (1, "compute_uv")}


def drop(graph: Graph) -> None:
    for op, (values, flag) in _OPS.items():
        for node in graph.find_nodes(op="call_function", target=op):
            vectors = [user for user in node.users if user.args[1] != values]
            if any(user.users for user in vectors):
                continue
            for user in vectors:
                graph.erase_node(user)
            node.args, node.kwargs = node.args[:2], {**node.kwargs, flag: False}
            traced = enumerate(node.meta["val"])
            node.meta["val"] = tuple(x if i == values else x.new_empty(0) for i, x in traced)
