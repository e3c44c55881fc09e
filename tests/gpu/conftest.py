import pytest
import simulated
import torch


@pytest.fixture
def card():
    torch._dynamo.reset()
    torch.manual_seed(0)
    with (
        torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True),
        simulated.Card().installed() as installed,
    ):
        yield installed
