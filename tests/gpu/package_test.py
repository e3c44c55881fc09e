"""The Python package on a GPU: moving tensors, DLPack, and cards that cannot be used."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import pytest
import simulated
import tenuto as tn

CUDA = 2  # DLPack's number for it


def read_on_stream(address, count, stream):
    """As another library would read float32 elements, with no wait but for its own stream."""
    values = np.zeros(count, np.float32)
    pointer, stream = values.ctypes.data_as(ctypes.c_void_p), ctypes.c_void_p(stream)
    size = ctypes.c_size_t(values.nbytes)
    simulated.call("cuMemcpyDtoHAsync_v2", pointer, ctypes.c_uint64(address), size, stream)
    simulated.call("cuStreamSynchronize", stream)
    return values.tolist()


def address_in(capsule):
    get_pointer = ctypes.pythonapi.PyCapsule_GetPointer
    get_pointer.restype, get_pointer.argtypes = ctypes.c_void_p, [ctypes.py_object, ctypes.c_char_p]
    return ctypes.c_uint64.from_address(get_pointer(capsule, b"dltensor")).value


def test_gradients_come_back_across_a_move():
    x = tn.tensor([1.0, 2.0]).requires_grad_()
    there = x.to("cuda", tn.float64)
    assert (there.device, there.dtype, there.is_cuda) == (tn.device("cuda:0"), tn.float64, True)
    (there * there).sum().backward()
    assert (x.grad.device, x.grad.tolist()) == ("cpu", [2, 4])


def test_a_gradient_is_on_its_own_tensors_device():
    w = tn.tensor([1.0, 2.0]).cuda().requires_grad_()
    s = tn.tensor([3.0, 5.0]).requires_grad_()
    ((w * s.mean()).sum() + (s * s).sum()).backward(tn.tensor(1.0))
    assert (w.grad.device, w.grad.tolist()) == ("cuda:0", [4, 4])
    assert (s.grad.device, s.grad.tolist()) == ("cpu", [7.5, 11.5])


def test_reading_one_element_copies_no_others():
    simulated.start()
    x = tn.arange(10_000.0).cuda(0) + 1
    tn.sync()
    simulated.take_counters()
    assert repr(x[7]) == "tensor(8., device=cuda:0, dtype=float32, size=[])"
    assert simulated.take_counters().bytes_to_host == 4


def test_a_traced_function_refuses_to_change_devices():
    x = tn.ones(2)
    traced = tn.TracedFunction({"x": (tn.float32, [2])}, lambda x: x.cuda() + 1)
    assert traced(x.cuda())[0].device == "cuda:0"
    with pytest.raises(RuntimeError, match="runs on cpu, but it moves a tensor to cuda:0"):
        traced(x)


def test_operands_on_two_devices_are_refused():
    with pytest.raises(RuntimeError, match=r"add: .*two devices"):
        tn.ones(2).cuda() + tn.tensor([1.0, 2.0])


def test_a_consumer_on_its_own_stream_sees_finished_work():
    simulated.start()
    x, stream = tn.arange(4.0).cuda().cumsum(0), simulated.new_stream()
    assert x.__dlpack_device__() == (CUDA, 0)
    capsule = x.__dlpack__(stream=stream)
    assert read_on_stream(address_in(capsule), 4, stream) == [0, 1, 3, 6]


def test_a_producer_is_told_the_stream_and_shares_its_memory():
    x, streams = tn.arange(6.0).cuda().reshape(2, 3) + 1, []

    class Producer:
        def __dlpack_device__(self):
            return CUDA, 0

        def __dlpack__(self, stream, **options):
            streams.append(stream)
            return x.T.__dlpack__(stream=stream, **options)

    shared = tn.from_dlpack(Producer())
    assert (streams, shared.device) == ([1], "cuda:0")
    assert (shared * 2).tolist() == [[2, 8], [4, 10], [6, 12]]
    shared[1].neg_()
    tn.sync()
    assert x.tolist() == [[1, -2, 3], [4, -5, 6]]


def test_the_host_gets_a_copy_if_it_asks():
    x = tn.arange(3.0).cuda() * 2
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 2, 4]
    with pytest.raises(BufferError, match="another device needs a copy"):
        np.from_dlpack(x, device="cpu", copy=False)
    with pytest.raises(BufferError, match="0 is no stream"):
        x.__dlpack__(stream=0)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"CUDA_SIM_DEVICES": "0"}, "finds no GPU"),
        ({"CUDA_SIM_CAPABILITY": "7"}, "too old"),
        ({"CUDA_SIM_MISREAD": "sync.bfly:sync.idx"}, "self-check of the reduction kernels"),
        ({"CUDA_SIM_MEMORY": "4000000"}, "cuda:0 is out of memory"),
    ],
)
def test_a_card_that_cannot_be_used_leaves_the_cpu(settings, cause):
    program = """if True:
        import tenuto as tn
        try:
            tn.ones(10**7).cuda().max().item()
        except (RuntimeError, MemoryError) as error:
            print(error)
        print(tn.ones(3).sum().item())
    """
    command = [sys.executable, "-c", program]
    message, total = subprocess.check_output(
        command, env=os.environ | settings, text=True
    ).splitlines()
    assert cause in message
    assert total == "3.0"
