import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_map_only
from torch.distributed.tensor import DTensor
from torch.distributed.tensor import Replicate
from torch.distributed.tensor import Shard
from torch.distributed.tensor import distribute_tensor
from torch.distributed.tensor import init_device_mesh

FUZZ = {"ranks": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    mesh1 = init_device_mesh(device, (2,))
    x2 = distribute_tensor(small_values((7,), 85, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    x3 = distribute_tensor(small_values((3, 5, 0, 5), 18, device, torch.float16), mesh1, [Replicate()]).requires_grad_()
    torch._functorch.config.activation_memory_budget = 0.8

    def fn(x2, x3):
        t1 = x2.clamp_min(0)
        torch._dynamo.graph_break()
        t2 = F.selu(x3)
        return t1, t2

    f = compile(fn, backend="aot_eager")

    def run():
        t1, t2 = f(x2, x3)
        backpropagate(t1, t2, kind=lambda grad: distribute_tensor(grad, mesh1))
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        seen1 = [x2, x3]
        return t1, t2, grad1, grad2, seen1

    out = []
    out.append(run())
    x2 = distribute_tensor(small_values((7,), 86, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    out.append(run())
    x2 = distribute_tensor(small_values((7,), 87, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    out.append(run())
    return tree_map_only(DTensor, DTensor.full_tensor, out)
