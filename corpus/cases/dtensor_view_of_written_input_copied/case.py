import torch
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

FUZZ = {"ranks": 2}


def scenario(compile, device):
    def fn(weight):
        weight.mul_(0.5)
        return weight.to_local()

    mesh = init_device_mesh(device, (2,))
    weight = distribute_tensor(torch.ones(4, device=device), mesh, [Shard(0)])
    compile(fn)(weight).add_(1)
    return weight.full_tensor()
