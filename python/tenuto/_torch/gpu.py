"""What is particular to PyTorch's CUDA tensors: how their graphs are traced, and launched."""

import atexit
import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.fx import GraphModule, Node
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils._pytree import tree_leaves

import tenuto as tn
from tenuto import _C
from tenuto._torch.layout import dense_order, inverse
from tenuto._torch.nodes import aten, fake
from tenuto._torch.replay import Tensors, as_in_eager

_FUSED_ATTENTION = aten._scaled_dot_product_flash_attention_for_cpu.default


def _tensors(value: Any) -> Tensors:
    return [x for x in tree_leaves(value) if isinstance(x, torch.Tensor)]


def device_of(node: Node) -> torch.device | None:
    """Where the node must run. None for a number, which may stay on the CPU beside any tensor."""
    results = _tensors(fake(node)) or operands_of(node)
    on_gpu = [x.device for x in results if x.is_cuda]
    if on_gpu:
        return on_gpu[0]
    is_number = all(x.dim() == 0 for x in results + operands_of(node))
    return None if is_number else torch.device("cpu")


def operands_of(node: Node) -> Tensors:
    return _tensors([fake(operand) for operand in node.all_input_nodes])


def is_transfer(node: Node) -> bool:
    """Whether it moves data between devices, which is PyTorch's to do."""
    devices = {x.device for x in operands_of(node) + _tensors(fake(node))}
    gpus = {device for device in devices if device.type == "cuda"}
    if node.target in (aten._to_copy.default, aten.copy.default):
        return bool(gpus) and len(devices) > 1
    return bool(gpus) and gpus != {device_of(node)}


def attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    *,
    order: list[int],
) -> torch.Tensor:
    """The table has one fused attention, under the name of PyTorch's CPU kernel. `order` is that of
    the strides which Dynamo has promised the code that follows."""
    is_fused = dropout_p == 0 and query.dim() == key.dim() == value.dim() == 4
    is_fused = is_fused and key.shape == value.shape and query.size(0) == key.size(0)
    is_fused = is_fused and (enable_gqa or query.size(1) == key.size(1))
    if attn_mask is not None:
        is_fused = is_fused and not attn_mask.requires_grad and not is_causal
    if is_fused:
        if torch.is_autocast_enabled("cuda") and query.dtype != torch.float64:
            query, key, value = (
                x.to(torch.get_autocast_dtype("cuda")) for x in (query, key, value)
            )
        if attn_mask is not None and attn_mask.dtype == torch.bool:
            attn_mask = torch.where(attn_mask, 0.0, -torch.inf)
        mask = None if attn_mask is None else attn_mask.to(query.dtype)
        result = _FUSED_ATTENTION(query, key, value, 0.0, is_causal, attn_mask=mask, scale=scale)[0]
    else:
        result = F.scaled_dot_product_attention(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    return result.permute(order).contiguous().permute(inverse(order))


@contextlib.contextmanager
def tracing(module: GraphModule) -> Iterator[None]:
    """Keeps PyTorch from tracing Dynamo's graph into ops that only its own CUDA kernels have."""
    examples = {node: node.meta.get("example_value") for node in module.graph.nodes}
    if not any(x.is_cuda for x in _tensors([*examples.values()])):
        yield
        return
    for node in module.graph.find_nodes(op="call_function", target=F.scaled_dot_product_attention):
        result = examples[node]
        if result.is_cuda:
            order = dense_order(result) or list(range(result.dim()))
            with module.graph.inserting_before(node):
                ours = module.graph.call_function(
                    attention, node.args, {**node.kwargs, "order": order}
                )
            ours.meta = node.meta
            node.replace_all_uses_with(ours)
            module.graph.erase_node(node)
    module.recompile()
    # Attention that is left, as inside another of PyTorch's functions, is spelt out. A checkpoint
    # must save the CPU's generator, from which Tenuto draws.
    with (
        sdpa_kernel(SDPBackend.MATH),
        torch._functorch.config.patch(graphsafe_rng_functionalization=False),
    ):
        yield


def allocator(device: torch.device) -> Callable[[int], torch.Tensor]:
    """Memory from PyTorch's own pool, for the current stream."""
    return functools.partial(torch.empty, dtype=torch.uint8, device=device)


def current_stream(index: int) -> int:
    stream: int = torch._C._cuda_getCurrentRawStream(index)
    return stream


@functools.cache
def _report_faults_at_exit() -> None:
    """No later call would raise a bad index of the last one."""
    atexit.register(_C.raise_late_faults)


def launcher(
    function: _C.Function, device: torch.device, on_host: list[bool], dtypes: list[torch.dtype]
) -> Callable[[list[int], Tensors], Tensors]:
    """Dynamo compiles again if one of PyTorch's two settings changes."""
    index = device.index or 0
    gpu = _C.GpuCaller(
        tn.device(f"cuda:{index}"),
        on_host,
        allocator(device),
        is_deterministic=torch.are_deterministic_algorithms_enabled(),
        allows_tf32=torch.backends.cuda.matmul.fp32_precision == "tf32",
    )
    _report_faults_at_exit()

    def launch(parameters: list[int], inputs: Tensors) -> Tensors:
        try:
            results = function.on_gpu(parameters, inputs, gpu, current_stream(index))
        except (ZeroDivisionError, MemoryError) as error:
            raise as_in_eager(error) from None
        return [
            memory.new_empty(0, dtype=dtype).set_(
                memory.untyped_storage(), memory.storage_offset(), sizes, strides
            )
            for (memory, sizes, strides), dtype in zip(results, dtypes, strict=True)
        ]

    return launch
