"""Run by check.sh in an environment where a wheel has been installed."""

import sys

import tenuto as tn

for n in (5, 0, 1, 17):
    x = tn.arange(n)
    assert (x[x % 2 == 0] * 2).tolist() == list(range(0, 2 * n, 4))
assert tn.metrics().compiles == 1

if "--beside-peers" in sys.argv:
    import jax
    import tenuto.torch
    import torch

    def scaled(x: torch.Tensor) -> torch.Tensor:
        return torch.softmax(x, -1) * len(x)

    fast = torch.compile(scaled, backend="tenuto", dynamic=True, fullgraph=True)
    for n in (3, 8):
        scores = torch.randn(n, 4)
        by_jax = torch.from_dlpack(jax.jit(jax.nn.softmax)(scores.numpy())) * n
        before = tenuto.metrics().executions
        torch.testing.assert_close(fast(scores), by_jax)
        torch.testing.assert_close(scaled(scores.to("tenuto")).cpu(), by_jax)
        assert tenuto.metrics().executions == before + 2

    layer = torch.nn.Linear(4, 2).to("tenuto")
    with torch.autocast("tenuto", torch.bfloat16):
        outputs = layer(torch.rand(3, 4, device="tenuto", generator=torch.Generator("tenuto")))
    assert outputs.dtype == torch.bfloat16
    outputs.sum().backward()
    torch.optim.AdamW(layer.parameters(), fused=True).step()
    assert layer.bias.grad is not None and layer.bias.grad.tolist() == [3, 3]
    assert torch.accelerator.memory_allocated() > 0 and tn.metrics().fallbacks == 0
    print("beside PyTorch", torch.__version__, "and JAX", jax.__version__)
