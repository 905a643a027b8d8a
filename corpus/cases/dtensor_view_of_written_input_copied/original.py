import torch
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
    x2 = distribute_tensor(small_values((6, 6), 86, device, torch.int64), mesh1, [Replicate()])
    x3 = distribute_tensor(small_values((7, 17), 19, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    x4 = distribute_tensor(small_values((7, 17), 1, device, torch.float16), mesh1, [Shard(1)]).requires_grad_()

    def fn(x2, x3, x4):
        x2[0][2:-1:2] -= -1
        t1, t2, t3 = x2.split([3, 2, 1], -1)
        t4 = x3 @ x4.mT
        t5 = t4[None]
        return t1, t2, t3, t5

    f = compile(fn, backend="aot_eager")

    def run():
        t1, t2, t3, t5 = f(x2, x3, x4)
        backpropagate(t5, kind=lambda grad: distribute_tensor(grad, mesh1))
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        seen1 = x2
        seen2 = [x3, x4]
        return t1, t2, t3, t5, grad1, grad2, seen1, seen2

    out = []
    out.append(run())
    x2 = distribute_tensor(small_values((6, 6), 87, device, torch.int64), mesh1, [Replicate()])
    x3 = distribute_tensor(small_values((7, 17), 20, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    out.append(run())
    x2 = distribute_tensor(small_values((6, 6), 88, device, torch.int64), mesh1, [Replicate()])
    x3 = distribute_tensor(small_values((7, 17), 21, device, torch.float16), mesh1, [Shard(0)]).requires_grad_()
    out.append(run())
    return tree_map_only(DTensor, DTensor.full_tensor, out)
