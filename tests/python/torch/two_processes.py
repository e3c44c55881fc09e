"""Started twice by torchrun. Each process trains on half of each batch."""

import copy
import os

import tenuto
import tenuto.torch
import torch
import torch.distributed as dist
from torch import nn


class Model(nn.Sequential):
    def forward(self, x):
        """Under DistributedDataParallel, Dynamo skips a forward that is PyTorch's own."""
        return super().forward(x)


os.environ["GLOO_SOCKET_IFNAME"] = "lo"
dist.init_process_group("gloo")
torch.manual_seed(0)
alone = Model(nn.Linear(6, 16), nn.LayerNorm(16), nn.GELU(), nn.Linear(16, 1))
shared = nn.parallel.DistributedDataParallel(copy.deepcopy(alone))
compiled = torch.compile(shared, backend="tenuto", dynamic=True)
on_device = nn.parallel.DistributedDataParallel(copy.deepcopy(alone).to("tenuto"))

for length in (3, 8, 5, 11):
    batch = torch.randn(4, length, 6)
    before = tenuto.metrics().executions
    half = batch.chunk(2)[dist.get_rank()]
    for model, x in [(alone, batch), (compiled, half), (on_device, half.to("tenuto"))]:
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        optimizer.zero_grad()
        (model(x) - x.sum(-1, keepdim=True)).square().mean().backward()
        optimizer.step()
    assert tenuto.metrics().executions >= before + 3, "a pass did not run in Tenuto"

assert tenuto.metrics().fallbacks == 0
torch.testing.assert_close(shared.module.state_dict(), alone.state_dict())
torch.testing.assert_close(on_device.module.state_dict(), alone.state_dict(), check_device=False)
dist.destroy_process_group()
