"""From Dynamo's graph to a functional ATen graph, without AOTAutograd.

AOTAutograd runs a graph several times on fake tensors, which takes longer than Dynamo itself. Most
graphs for inference need little of what it does. Their layers also repeat, so here each distinct
call is traced once, and its ATen ops are copied for the calls like it.
"""

from tenuto._torch.direct.lowering import lower

__all__ = ["lower"]
