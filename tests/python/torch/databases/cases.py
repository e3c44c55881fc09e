"""Turns the entries of PyTorch's op_db, module_db and optim_db into cases that can run anywhere."""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable

import torch
from excuses import STAND_INS
from spoilers import SPOILERS
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.testing._internal.common_optimizers import optim_db
from torch.utils._pytree import tree_leaves, tree_map, tree_map_only

INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
DTYPES = INTEGERS + FLOATS
# How many of an entry's samples run in each dtype. Nearly all the time goes to compiling them.
SAMPLES = dict.fromkeys(DTYPES, 2) | {torch.int64: 3, torch.bfloat16: 3, torch.float32: 12}
SPOILED_SAMPLES = 3
OPTIMISER_STEPS = 3


@dataclasses.dataclass
class Case:
    label: str
    # Takes a Placement, and gives the results, then the gradients, then the inputs after the call.
    run: Callable
    operands: object = None  # for excuses.py to look at


@dataclasses.dataclass
class Entry:
    name: str
    cases: Callable  # of a dtype and a number of samples
    error_cases: Callable
    spoiled_cases: Callable  # of a number of samples, and a test for those worth spoiling


def spread(samples, count, dtype):
    """Evenly spaced samples, with their numbers. Each dtype starts at another place."""
    samples = list(enumerate(samples))
    if len(samples) <= count:
        return samples
    phase = (DTYPES.index(dtype) * 3 % len(DTYPES) + 0.5) / len(DTYPES)
    return [samples[int((i + phase) * len(samples) / count)] for i in range(count)]


def is_dense(x):
    return isinstance(x, torch.Tensor) and x.layout == torch.strided and not x.is_nested


def with_gaps(x):
    """Every other element of a storage whose other elements would spoil a result."""
    wide = x.new_full((*x.shape, 2), torch.nan if x.is_floating_point() else 101)
    wide[..., 1] = x
    return wide[..., 1]


def column_major(x):
    backwards = list(reversed(range(x.dim())))
    return x.permute(backwards).contiguous().permute(backwards)


def laid_out(operands, turn):
    """Two turns in four change the layout of each contiguous tensor."""
    change = [None, with_gaps, None, column_major][turn % 4]

    def changed(x):
        if change is None or not is_dense(x) or not x.is_contiguous():
            return x
        return change(x.detach()).requires_grad_(x.requires_grad)

    return tree_map(changed, operands), change.__name__ if change else "as given"


def tensors_in(tree):
    return [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]


def detached(tree):
    return tree_map_only(torch.Tensor, torch.detach, tree)


def uneven_weights(like):
    """Every float dtype holds them exactly."""
    weights = (torch.arange(like.numel()) * 5 % 13 - 5.5) / 4
    return weights.reshape(like.shape).to(like.dtype).to(like.device)


def gradients(results, inputs):
    results = [x for x in tensors_in(results) if x.requires_grad]
    inputs = [x for x in tensors_in(inputs) if x.requires_grad]
    if not results or not inputs:
        return []
    weights = [*map(uneven_weights, results)]
    return torch.autograd.grad(results, inputs, weights, materialize_grads=True)


def op_case(label, function, operands, differentiated=lambda results: results):
    def run(place):
        first, args, kwargs = inputs = place(operands)
        results = function(first, *args, **kwargs)
        return results, gradients(differentiated(results), inputs), tensors_in(inputs)

    return Case(label, run, operands)


def op_cases(info, dtype, count):
    is_differentiable = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    has_gradients = is_differentiable and dtype.is_floating_point
    samples = info.sample_inputs("cpu", dtype, has_gradients, set_seed=False)
    for turn, (number, sample) in enumerate(spread(samples, count, dtype)):
        given = (sample.input, sample.args, sample.kwargs)
        operands, layout = laid_out(given, turn + DTYPES.index(dtype))
        label = f"sample {number}, {layout}"
        yield op_case(
            label, STAND_INS.get(info.name, info.op), operands, sample.output_process_fn_grad
        )
        if turn == 1 and info.inplace_variant and dtype in (torch.int64, torch.float32):
            yield op_case(f"{label}, in place", info.inplace_variant, detached(operands))


def spoiled_copies(case, function):
    tensors = [x for x in tensors_in(case.operands) if is_dense(x)]
    for name, spoil in SPOILERS.items():
        spoiled = {id(tensors[i]): x for i, x in spoil([x.detach() for x in tensors]).items()}

        def replaced(x, spoiled=spoiled):
            return spoiled[id(x)].requires_grad_(x.requires_grad) if id(x) in spoiled else x

        if spoiled:
            yield op_case(f"{case.label}, {name}", function, tree_map(replaced, case.operands))


def op_spoiled_cases(info, count, runs_natively):
    """They come from float32's own cases, so most of them need no compilation. A fallback is left
    alone: that would only try eager's kernels, some of which check nothing."""
    function = STAND_INS.get(info.name, info.op)
    originals = op_cases(info, torch.float32, SAMPLES[torch.float32])
    originals = [case for case in originals if not case.label.endswith("in place")]
    for _, case in spread(originals, count, torch.float32):
        forward_only = op_case(case.label, function, detached(case.operands))
        if native := next(filter(runs_natively, [case, forward_only]), None):
            yield from spoiled_copies(native, function)


def op_error_cases(info):
    errors = info.error_inputs("cpu", set_seed=False) if info.error_inputs_func else []
    for number, error in enumerate(errors):
        sample = error.sample_input
        yield op_case(f"error {number}", info.op, (sample.input, sample.args, sample.kwargs))


def module_case(label, info, sample, dtype, mode, turn=0):
    made, called = sample.constructor_input, sample.forward_input
    operands, layout = laid_out((called.args, called.kwargs), turn)

    @functools.cache
    def original():
        torch.manual_seed(0)
        module = info.module_cls(*made.args, **made.kwargs).to(dtype).train(mode == "training")
        if info.is_lazy:
            with torch.no_grad():
                module(*operands[0], **operands[1])
        return module

    def run(place):
        module = copy.deepcopy(original())._apply(place)
        args, kwargs = inputs = place(operands)
        with torch.set_grad_enabled(mode != "inference"):
            results = module(*args, **kwargs)
        slopes = gradients(results, [inputs, list(module.parameters())])
        return results, slopes, tensors_in([inputs, dict(module.state_dict())])

    return Case(f"{label}, {mode}, {layout}", run, (made.args, made.kwargs, operands))


def module_cases(info, dtype, count):
    if dtype not in FLOATS:
        return
    # Without gradients, attention takes its fused path.
    for mode in ["training", "evaluation", "inference"][: 3 if info.train_and_eval_differ else 1]:
        samples = info.module_inputs_func(
            info, device="cpu", dtype=dtype, requires_grad=True, training=mode == "training"
        )
        samples = [sample for sample in samples if sample.forward_input]
        share = -(-count // 3) if info.train_and_eval_differ else count
        for turn, (number, sample) in enumerate(spread(samples, share, dtype)):
            label = f"sample {number} {sample.desc}".strip()
            yield module_case(label, info, sample, dtype, mode, turn + DTYPES.index(dtype))


def module_error_cases(info):
    if info.module_error_inputs_func is None:
        return
    errors = info.module_error_inputs_func(
        info, device="cpu", dtype=torch.float32, requires_grad=False, training=True
    )
    for number, error in enumerate(errors):
        sample = error.module_error_input
        if sample.forward_input:
            yield module_case(f"error {number}", info, sample, torch.float32, "training")


def optimiser_case(label, info, options, dtype, turn):
    shapes = [(4, 3), (2, 3)] if info.name == "Muon" else [(4, 3), (5,)]
    starts, layout = laid_out([(torch.rand(shape) + 0.5).to(dtype) for shape in shapes], turn)
    targets = [(-torch.rand(shape)).to(dtype) for shape in shapes]

    if info.name == "LBFGS":
        options = options | {"max_iter": 2}  # or it ends among the rounding errors of the minimum

    def run(place):
        weights, goals = [*map(torch.nn.Parameter, place(starts))], place(targets)
        optimiser = info.optim_cls(weights, **copy.deepcopy(options))

        def loss():
            errors = [(w - goal).detach() for w, goal in zip(weights, goals, strict=True)]
            for weight, error in zip(weights, errors, strict=True):
                slope = error.pow(3)
                weight.grad = slope.to_sparse() if info.only_supports_sparse_grads else slope
            return sum(error.pow(4).sum() for error in errors) / 4

        for _ in range(OPTIMISER_STEPS):
            optimiser.step(loss)
        state = [dict(sorted(optimiser.state[weight].items())) for weight in weights]
        # The length of LBFGS's history depends on thresholds, and so on rounding.
        return [] if info.name == "LBFGS" else tensors_in(state), [], weights

    return Case(f"{label}, {layout}", run, options)


def optimiser_cases(info, dtype, count):
    if dtype not in FLOATS:
        return
    ways = [way for way in ("foreach", "fused") if way in info.supported_impls]
    ways = [{"foreach": False} if "foreach" in ways else {}, *({way: True} for way in ways)]
    samples = itertools.product(ways, info.optim_inputs_func(device="cpu", dtype=dtype))
    for turn, (_, (way, sample)) in enumerate(spread(samples, count, dtype)):
        # A fused step takes its tensors' memory as it lies, and so they must all lie alike.
        layout = 0 if "fused" in way else turn
        yield optimiser_case(f"{sample.desc} {way}", info, sample.kwargs | way, dtype, layout)


def optimiser_error_cases(info):
    def run(sample, place):
        def placed(x):
            weight = place(x)
            weight.grad = place(x.grad)
            return weight

        weights = tree_map_only(torch.Tensor, placed, sample.params)
        info.optim_cls(weights, **sample.kwargs).step()
        return [], [], tensors_in(weights)

    for number, error in enumerate(info.optim_error_inputs_func("cpu", torch.float32)):
        yield Case(f"error {number}", functools.partial(run, error.optimizer_error_input))


def no_cases(*_):
    return []


def entries():
    """By name, which starts with that of the database."""
    found = {}
    for database, infos, *makers in [
        ("op", op_db, op_cases, op_error_cases, op_spoiled_cases),
        ("module", module_db, module_cases, module_error_cases, no_cases),
        ("optim", optim_db, optimiser_cases, optimiser_error_cases, no_cases),
    ]:
        for info in infos:
            name = f"{database}/{getattr(info, 'full_name', info.name)}"
            while name in found:
                name += "+"
            found[name] = Entry(name, *(functools.partial(maker, info) for maker in makers))
    return dict(sorted(found.items()))
