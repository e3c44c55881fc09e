"""What eager refuses is refused, on the device and under torch.compile."""

import pytest
import tenuto
import tenuto.torch
import torch
import torch.nn.functional as F
from checks import assert_same, compiled, runs_natively

NAN = float("nan")
ERRORS = (RuntimeError, IndexError, ValueError, TypeError)


@pytest.fixture(params=["device", "compile"])
def route(request):
    """Gives a function as that route runs it, from CPU tensors to a CPU tensor."""

    def on_device(fn):
        return lambda *args: fn(*(arg.to("tenuto") for arg in args)).cpu()

    return on_device if request.param == "device" else compiled


def with_one(x, position, value):
    changed = x.clone()
    changed.view(-1)[position] = value
    return changed


def assert_both_refuse(ours, fn, *args, match=None):
    with pytest.raises(ERRORS):
        fn(*args)
    with pytest.raises(ERRORS, match=match):
        ours(*args)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_probabilities_must_lie_between_0_and_1(route, dtype, reduction):
    def loss(p, target, weight):
        return F.binary_cross_entropy(p, target, weight, reduction=reduction)

    ours, good = route(loss), torch.linspace(0, 1, 2 * 37).view(2, 37).to(dtype)
    target, weight = good.flip(1), torch.rand(37).to(dtype)
    for position in (0, 40, -1):  # in a vector, and in the tail
        for value in (-0.01, 1.01, 255, NAN, float("inf")):
            bad = with_one(good, position, value)
            for args, what in (((bad, target), "input"), ((good, bad), "target")):
                cause = f"binary_cross_entropy: all elements of the {what} must be between 0 and 1"
                assert_both_refuse(ours, loss, *args, weight, match=cause)
    with runs_natively():
        got = ours(good, target, weight)
    assert_same(got, loss(good, target, weight), 4 * torch.finfo(dtype).eps)


def test_the_check_of_probabilities_adds_no_kernel():
    def launches(fn):
        p, target = (torch.rand(100).to("tenuto") for _ in range(2))
        tenuto.torch.sync()
        before = tenuto.metrics().kernel_launches
        fn(p, target, reduction="none").cpu()
        return tenuto.metrics().kernel_launches - before

    assert launches(F.binary_cross_entropy) == launches(F.mse_loss) == 1


@pytest.mark.parametrize("shape", [(5,), (19, 5), (3, 5, 7), (2, 5, 3, 4)])
@pytest.mark.parametrize("options", [{}, {"reduction": "none"}, {"label_smoothing": 0.1}])
def test_labels_must_name_a_class(route, shape, options):
    def loss(x, labels, weight):
        return F.cross_entropy(x, labels, weight, ignore_index=7, **options)

    ours, x, weight = route(loss), torch.randn(shape), torch.rand(5)
    labels = torch.randint(5, shape[:1] + shape[2:] if len(shape) > 1 else ())
    for value in (-1, -5, -100, 5, 2**40):
        assert_both_refuse(
            ours, loss, x, with_one(labels, -1, value), weight, match="out of bounds"
        )
    for good in (labels, with_one(labels, -1, 7)):
        with runs_natively():
            assert_same(ours(x, good, weight), loss(x, good, weight), 1e-5)


@pytest.mark.parametrize("lookup", [F.embedding, lambda ids, table: F.embedding_bag(ids, table)])
def test_ids_do_not_count_from_the_end(route, lookup):
    ours, ids, table = route(lookup), torch.tensor([[0, 5, 2], [1, 1, 3]]), torch.randn(6, 4)
    for value in (-1, -6, 6):
        assert_both_refuse(ours, lookup, with_one(ids, 4, value), table, match="out of bounds")


@pytest.mark.parametrize(
    ("loss", "bad"),
    [
        (F.binary_cross_entropy, torch.full((2, 3), 255.0)),
        (F.nll_loss, torch.tensor([0, -1])),
        (lambda table, ids: F.embedding(ids, table).sum(), torch.tensor([0, -1])),
    ],
)
def test_a_gradient_is_refused_even_if_its_loss_is_never_read(loss, bad):
    x = torch.rand(2, 3).to("tenuto").requires_grad_()
    loss(x, bad.to("tenuto")).backward()
    with pytest.raises(ERRORS, match=r"between 0 and 1|out of bounds"):
        x.grad.cpu()


FLOATS, INTEGERS = torch.rand(2, 4), torch.arange(8).view(2, 4)
LABELS, FLAGS = torch.tensor([0, 1]), INTEGERS > 3
MISFITS = {
    "bce of two dtypes": (F.binary_cross_entropy, FLOATS, FLOATS.double()),
    "int32 labels": (F.nll_loss, FLOATS, LABELS.int()),
    "byte labels of images": (F.nll_loss, FLOATS.view(2, 4, 1, 1), LABELS.view(2, 1, 1).byte()),
    "too few labels": (F.nll_loss, torch.rand(2, 3, 4, 4), torch.zeros(2, 4, 3).long()),
    "too many class weights": (
        F.nll_loss,
        torch.rand(2, 3, 2, 2),
        INTEGERS.view(2, 2, 2) % 3,
        FLOATS[0],
    ),
    "class weights of another dtype": (F.nll_loss, FLOATS, LABELS, FLOATS[0].half()),
    "nll_loss of integers": (F.nll_loss, INTEGERS, LABELS),
    "mse_loss of integers": (F.mse_loss, INTEGERS, INTEGERS),
    "huber_loss of integers": (F.huber_loss, INTEGERS, INTEGERS),
    "integer targets of logits": (
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, reduction="sum"),
        FLOATS,
        FLAGS.long(),
    ),
    "more weights than logits": (F.binary_cross_entropy_with_logits, FLOATS[0], FLOATS[1], FLOATS),
    "an addend beyond the product": (torch.addmv, torch.rand(3, 2), FLOATS, FLOATS[0]),
    "negative beta": (lambda x: F.smooth_l1_loss(x, x, beta=-1.0), FLOATS),
    "glu of integers": (F.glu, INTEGERS),
    "logaddexp of integers": (torch.logaddexp, INTEGERS, INTEGERS),
    "heaviside of two dtypes": (torch.heaviside, FLOATS, FLOATS.double()),
    "trace of bools": (torch.trace, FLAGS),
    "mvlgamma of no dimensions": (lambda x: torch.mvlgamma(x, 0), FLOATS),
    "an empty reflection": (lambda x: F.pad(x, (-2, -2), "reflect"), FLOATS),
    "a pool of no channels": (lambda x: F.max_pool2d(x, 1), torch.ones(0, 2, 2)),
}


@pytest.mark.parametrize("name", MISFITS)
def test_misfits(route, name):
    fn, *args = MISFITS[name]
    assert_both_refuse(route(fn), fn, *args)


def test_an_outer_product_in_place_does_not_resize():
    for x in (FLOATS, FLOATS.to("tenuto")):
        with pytest.raises(RuntimeError):
            x[0, 0].clone().addr_(x[0], x[1])


OVERLAPS = {
    "shifted": lambda x, i: x[1:].add_(x[:-1]),
    "a shifted copy": lambda x, i: x[1:].copy_(x[:-1]),
    "a transposed copy": lambda x, i: x.copy_(x.t()),
    "transposed": lambda x, i: x.mul_(x.t()),
    "one of its own rows": lambda x, i: x.sub_(x[0]),
    "a shifted out": lambda x, i: torch.neg(x[1:], out=x[:-1]),
    "gather into its source": lambda x, i: torch.gather(x, 0, i.expand(3, 3), out=x),
    "cat into a piece": lambda x, i: torch.cat([x[:1], x[:2] + 1], out=x),
    "scatter from itself": lambda x, i: x.index_add_(0, i, x),
    "an expanded out": lambda x, i: torch.index_select(x, 0, i, out=x.new_zeros(1).expand(3, 3)),
}
APART = {
    "itself": lambda x, i: x.mul_(x),
    "an equal view": lambda x, i: torch.add(x, 1, out=x.view(3, 3)),
    "a copy of an equal view": lambda x, i: x.copy_(x.view(3, 3)),
    "another row": lambda x, i: x[0].add_(x[1]),
    "another column": lambda x, i: x[:, 0].add_(x[:, 1]),
    "filled from itself": lambda x, i: x.fill_(x[1, 1]),
    "scatter into itself": lambda x, i: torch.index_add(x, 0, i, x + 1, out=x),
}


@pytest.mark.parametrize("name", [*OVERLAPS, *APART])
def test_the_device_refuses_the_overlaps_that_eager_does(name):
    def call(device):
        x = torch.arange(9.0).view(3, 3).to(device)
        (OVERLAPS | APART)[name](x, torch.tensor([2, 0, 1]).to(device))
        return x.cpu()

    if name in APART:
        assert_same(call("tenuto"), call("cpu"))
        return
    for device in ("cpu", "tenuto"):
        with pytest.raises(RuntimeError, match="single memory location"):
            call(device)
