import torch
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

FUZZ = {"ranks": 2}


def scenario(compile, device):
    def fn(x):
        return x + 1, x * 2

    mesh = init_device_mesh(device, (2,))
    x = distribute_tensor(torch.ones(4, 1025, device=device), mesh, [Shard(0)])
    return compile(fn)(x)[1].to_local()
