import torch
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

FUZZ = {"ranks": 2}


def scenario(compile, device):
    torch._functorch.config.activation_memory_budget = 0.5
    mesh = init_device_mesh(device, (2,))
    x = distribute_tensor(torch.ones(4, device=device), mesh, [Shard(0)]).requires_grad_()
    return compile(lambda x: x.sin(), backend="aot_eager")(x).to_local()
