"""The cases in which eager is no yardstick, by name and with the reason. No other is let off."""

import re

import torch

# Their results are uninitialised.
NO_VALUES = re.compile(r"op/(new_)?empty(_like|_strided|_permuted)?|op/resize_(as_)?")


def first(case):
    return case.operands[0]


def has_ties(case):
    values = first(case).detach().double()
    return values.unique().numel() < values.numel()


def is_spoiled_by(*names):
    return lambda case: case.label.endswith(names)


def is_unsorted(sequence, sorter=None):
    ordered = sequence if sorter is None else sequence.gather(-1, sorter % sequence.size(-1))
    return not (ordered[..., :-1] <= ordered[..., 1:]).all()


def selection_by_values(select, dim_position):
    def stand_in(x, *args, **kwargs):
        values, indices = select(x, *args, **kwargs)
        dim = args[dim_position] if len(args) > dim_position else kwargs.get("dim", -1)
        kept = indices if indices.dim() == x.dim() else indices.unsqueeze(dim)
        return values, x.gather(dim, kept).view(indices.shape)

    return stand_in


def eigh_by_product(*args, **kwargs):
    values, vectors = torch.linalg.eigh(*args, **kwargs)
    return values, vectors * values[..., None, :] @ vectors.mH, vectors.mH @ vectors


def by_product(u, values, vh):
    count = values.size(-1)
    product = u[..., :count] * values[..., None, :] @ vh[..., :count, :]
    return values, product, u.mH @ u, vh @ vh.mH


def svd_by_product(*args, **kwargs):
    u, values, v = torch.svd(*args, **kwargs)
    return by_product(u, values, v.mH)


# Which of several equal elements eager picks is unspecified, and so is the sign of an eigenvector.
# What they amount to is compared instead.
STAND_INS = {
    "topk": selection_by_values(torch.topk, 1),
    "kthvalue": selection_by_values(torch.kthvalue, 1),
    "mode": selection_by_values(torch.mode, 0),
    "linalg.eigh": eigh_by_product,
    "linalg.svd": lambda *args, **kwargs: by_product(*torch.linalg.svd(*args, **kwargs)),
    "svd": svd_by_product,
}

# The entries' names, the reason, and which of their cases that concerns.
EXCUSES = [
    (
        r"op/(kthvalue|mode|msort|topk)",
        "which of several equal elements gets a gradient is unspecified",
        lambda case: first(case).requires_grad and has_ties(case),
    ),
    (
        r"op/nn\.functional\.(dropout|max_pool1d)",
        "on every device but the CPU, PyTorch calls another op, which takes integers",
        lambda case: not first(case).is_floating_point(),
    ),
    (
        r"op/torch\.ops\.aten\._scaled_dot_product_flash_attention_for_cpu",
        "the kernel misreads a last dimension with gaps, which its callers never pass",
        lambda case: first(case).stride(-1) != 1,
    ),
    (
        r"op/torch\.ops\.aten\._scaled_dot_product_flash_attention_for_cpu",
        "how far a NaN spreads depends on eager's vector width, and on the blocks that it skips",
        is_spoiled_by("infinity", "nan"),
    ),
    (
        r"module/nn\.CTCLoss",
        "eager ignores the stride of a vector of targets, and then writes out of bounds",
        lambda case: "1d_target" in case.label and case.label.endswith("with_gaps"),
    ),
    (
        r"op/nn\.functional\.scaled_dot_product_attention",
        "most of eager's gradient is cancellation noise; corners_test.py has an exact formula",
        lambda case: first(case).dtype == torch.float64 and case.operands[2].get("is_causal"),
    ),
    (
        r"op/(byte|char|short|int|long)",
        "the cast of a float that no integer can hold varies with the processor",
        is_spoiled_by("infinity", "nan"),
    ),
    (
        r"op/nn\.functional\.([cs]?elu|hardswish|hardtanh|relu6|(hard|soft)shrink)",
        "the gradient at a NaN differs between eager's vector body and its tail",
        is_spoiled_by("nan"),
    ),
    (
        r"op/((std|var)_mean(\.unbiased)?|native_(layer|group)_norm)",
        "eager's running mean is an infinity only if that is the last element, and otherwise NaN",
        is_spoiled_by("infinity"),
    ),
    (
        r"op/(native_batch_norm|_native_batch_norm_legit|_batch_norm_with_update)",
        "the kernel reads its parameters without checking their sizes",
        is_spoiled_by("wrong size"),
    ),
    (
        r"op/logspace\.tensor_overload",
        "eager refuses an overflow if there is one step, and otherwise gives infinity",
        lambda case: case.label.endswith("large index") and case.operands[1][1] == 1,
    ),
    (
        r"op/(fft\..*|stft|cholesky_inverse|geqrf|norm\.nuc|pinverse|linalg\.(cholesky(_ex)?|eigh"
        r"|eigvalsh|householder_product|matrix_(rank\.hermitian|sqrth)|pinv.*|polar|qr))",
        "how far a NaN spreads, and whether it is an error, depends on the library's algorithm",
        is_spoiled_by("infinity", "nan"),
    ),
    (
        r"op/linalg\.polar",
        "a singular matrix has more than one orthogonal factor",
        is_spoiled_by("zeros"),
    ),
    (
        r"op/norm\.nuc",
        "eager's singular vectors are less accurate than Tenuto's; algebra_test.py has exact ones",
        lambda case: first(case).dtype == torch.float64 and first(case).requires_grad,
    ),
    (
        r"op/(grid_sampler_[23]d|nn\.functional\.grid_sample)",
        "whether an infinite pixel makes the grid's gradient NaN depends on the order of its terms",
        lambda case: first(case).requires_grad and is_spoiled_by("infinity", "nan")(case),
    ),
    (
        r"op/histc",
        "eager takes integers on every device but the CPU, and mixtures of experts count on that",
        lambda case: first(case).dtype in (torch.int32, torch.int64),
    ),
    (
        r"op/unique",
        "a NaN upsets eager's sort of slices, which then misses equal ones",
        lambda case: is_spoiled_by("nan")(case) and case.operands[2].get("dim") is not None,
    ),
    (
        r"op/nn\.functional\.embedding_bag",
        "offsets that decrease give eager a bag of negative size; Tenuto refuses them",
        lambda case: (
            (offsets := case.operands[2].get("offsets")) is not None and is_unsorted(offsets)
        ),
    ),
    (
        r"op/bucketize",
        "a search in unsorted boundaries is unspecified",
        lambda case: is_unsorted(case.operands[1][0]),
    ),
    (
        r"op/searchsorted",
        "a search in an unsorted sequence is unspecified",
        lambda case: (
            is_spoiled_by("infinity", "nan", "zeros")(case)
            and is_unsorted(first(case), case.operands[2].get("sorter"))
        ),
    ),
]


def is_excused(name, case):
    return any(re.fullmatch(names, name) and applies(case) for names, _, applies in EXCUSES)
