import torch
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

FUZZ = {"ranks": 2}


def scenario(compile, device):
    def step(weight, shard):
        before = weight.clone()
        shard.sub_(0.25)
        return weight - before

    mesh = init_device_mesh(device, (2,))
    weight = distribute_tensor(torch.ones(4, device=device), mesh, [Shard(0)])
    return compile(step)(weight, weight.to_local()).full_tensor()
