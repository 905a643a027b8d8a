import torch
from torch.distributed.tensor import Shard, distribute_tensor, init_device_mesh

FUZZ = {"ranks": 2}


def scenario(compile, device):
    x = distribute_tensor(torch.ones(2, 4, device=device), init_device_mesh(device, (2,)), [Shard(0)])
    return compile(lambda x: x[:, :2], backend="aot_eager")(x).to_local()
