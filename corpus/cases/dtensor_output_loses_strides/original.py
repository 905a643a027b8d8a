import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only
from torch.distributed.tensor import DTensor
from torch.distributed.tensor import Replicate
from torch.distributed.tensor import Shard
from torch.distributed.tensor import distribute_tensor
from torch.distributed.tensor import init_device_mesh

FUZZ = {"winner": 5, "ranks": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def redistributed(tensor, dim):
    if type(tensor) is torch.Tensor:
        return tensor
    return tensor.redistribute(placements=[Replicate() if dim is None else Shard(dim)])


def on_shards(tensor, function):
    if type(tensor) is torch.Tensor:
        return function(tensor)
    tensor = tensor.contiguous()
    like = dict(shape=tensor.shape, stride=tensor.stride())
    local = function(tensor.to_local())
    return DTensor.from_local(local, tensor.device_mesh, tensor.placements, **like)


def scenario(compile, device):
    mesh1 = init_device_mesh(device, (2,))
    x2 = distribute_tensor(small_values((2, 33, 5), 35, device).tile(2).chunk(2, -1)[-1], mesh1, [Replicate()])

    def fn(x2):
        t1 = F.leaky_relu(x2, 0.2)
        t2 = t1.to(torch.float16)
        t3 = on_shards(t2, lambda v: v * 3)
        t4, t5 = t3.split(1, 0)
        t6 = x2.count_nonzero(-1)
        t7 = F.softshrink(t5, 1.0)
        t8 = redistributed(t4, 0) * 2
        t9 = torch.linalg.vector_norm(t7, 2, (-2, 0, 2))
        t10 = t9.clamp(max=3)
        return t1, t3, t5, t6, t7, t8, t9, t10

    f = compile(fn, backend="inductor", options={"padding_stride_threshold": 4})

    def run():
        t1, t3, t5, t6, t7, t8, t9, t10 = f(x2)
        seen1 = [x2]
        return t1, t3, t5, t6, t7, t8, t9, t10, seen1

    out = []
    out.append(run())
    x2 = distribute_tensor(small_values((2, 33, 5), 36, device).tile(2).chunk(2, -1)[-1], mesh1, [Replicate()])
    out.append(run())
    x2 = distribute_tensor(small_values((2, 33, 5), 37, device), mesh1, [Replicate()])
    out.append(run())
    return tree_map_only(DTensor, DTensor.full_tensor, out)
