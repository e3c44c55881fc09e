"""What a machine without a GPU sees of devices. tests/gpu has the rest."""

import pytest
import tenuto as tn


def test_a_device_is_named_without_starting_it():
    gpu = tn.device("cuda:3")
    assert (gpu.type, gpu.index, str(gpu)) == ("cuda", 3, "cuda:3")
    assert {gpu, tn.device("cuda:3")} == {gpu}
    assert gpu == "cuda:3"
    assert gpu != "a card"
    with pytest.raises(RuntimeError, match="expected cpu, cuda or cuda:N"):
        tn.device("gpu")


def test_tensors_are_on_the_cpu():
    tn.use_deterministic_algorithms(False)
    x = tn.ones(2)
    assert x.device == x.cpu().device == tn.get_default_device() == tn.device("cpu")
    assert not x.is_cuda
    assert x.to("cpu", tn.int32).dtype == tn.int32


@pytest.mark.skipif(tn.cuda.is_available(), reason="this machine has a GPU")
def test_a_missing_driver_is_named():
    assert tn.cuda.device_count() == 0
    with pytest.raises(RuntimeError, match="NVIDIA"):
        tn.ones(2).cuda()
    assert tn.ones(2).sum().item() == 2
