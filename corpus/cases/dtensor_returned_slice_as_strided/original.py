import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only
from torch.distributed.tensor import DTensor
from torch.distributed.tensor import Replicate
from torch.distributed.tensor import Shard
from torch.distributed.tensor import distribute_tensor
from torch.distributed.tensor import init_device_mesh

FUZZ = {"winner": 3, "ranks": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def redistributed(tensor, dim):
    if type(tensor) is torch.Tensor:
        return tensor
    return tensor.redistribute(placements=[Replicate() if dim is None else Shard(dim)])


def scenario(compile, device):
    mesh1 = init_device_mesh(device, (2,))
    x2 = distribute_tensor(small_values((5, 17, 5), 47, device), mesh1, [Replicate()])
    x3 = distribute_tensor(small_values((17, 1, 5, 11), 3, device, torch.float16), mesh1, [Shard(3)])
    x4 = distribute_tensor(small_values((17, 5), 36, device, torch.float16), mesh1, [Shard(0)])

    def fn(x2, x3, x4):
        t1 = x2[..., -5:4:3]
        t2 = F.relu(x2)
        t3 = x3.roll((3, -1), (3, -4))
        t4 = F.hardswish(x4)
        t5 = redistributed(t4, None) * 2
        return t1, t2, t3, t4, t5

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t3, t4, t5 = f(x2, x3, x4)
        seen1 = [x2, x3, x4]
        return t1, t2, t3, t4, t5, seen1

    out = []
    out.append(run())
    x2 = distribute_tensor(small_values((5, 17, 5), 48, device), mesh1, [Replicate()])
    x4 = distribute_tensor(small_values((17, 5), 37, device, torch.float16), mesh1, [Shard(0)])
    out.append(run())
    return tree_map_only(DTensor, DTensor.full_tensor, out)
