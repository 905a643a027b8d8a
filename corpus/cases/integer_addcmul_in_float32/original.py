import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator2", mutates_args=["vs"])
def operator2(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::update1", mutates_args=['parts'])
def update1(parts: list[torch.Tensor]) -> None:
    parts[0].add_(parts[1])
    parts[1].neg_()


def scenario(compile, device):
    x2 = small_values((4, 1), 41, device, torch.int32)
    x3 = small_values((4,), 5, device, torch.int32)
    x4 = small_values((4,), 95, device, torch.int32)
    x5 = small_values((4, 7), 64, device, torch.bfloat16).requires_grad_()
    x6 = small_values((), 35, device, torch.bfloat16)
    left1 = (torch.arange(5, device=device) * 3 % 17 - 8).div(2)
    right1 = (torch.arange(5, device=device) * 5 % 17 - 8).div(2)
    torch._functorch.config.activation_memory_budget = 0.2

    def fn(x2, x3, x4, x5, x6):
        x2.reshape((-1, 2)).flatten(0, 1).addcmul_(x3, x4, value=2)
        t1 = x2.nansum((0, 1), keepdim=True)
        t2 = checkpoint(lambda v: F.silu(v).detach().cummin(1).values, x5, use_reentrant=False)
        t3 = checkpoint(lambda v: F.leaky_relu(v, 0.2), x5, use_reentrant=False)
        t4, t5, t6 = t3.split(3, -1)
        t7 = checkpoint(lambda v: F.elu(F.silu(v)), t6, use_reentrant=False)
        operator1(t2[..., :1], t2[..., -1:])
        operator2([x2.permute((1, -2))[..., :1], x2.permute((1, -2))[..., -1:]])
        operator3(t2.narrow(-1, -4, 4)[:-2], x6.detach())
        t8 = torch.select(t7, -2, 1)
        t9 = t8.repeat_interleave(2)
        t10 = checkpoint(lambda v: v.cumsum(-2).sum(0), t3, use_reentrant=False)
        update1([left1, right1])
        t11 = left1 - right1 * 2
        return t1, t2, t4, t5, t6, t7, t9, t10, t11

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5, t6, t7, t9, t10, t11 = f(x2, x3, x4, x5, x6)
        backpropagate(t4, t5, t6, t7, t9, t10)
        grad1, x5.grad = x5.grad, None
        seen1 = x2
        seen2 = [x3, x4, x5, x6]
        return t1, t2, t4, t5, t6, t7, t9, t10, grad1, seen1, seen2, t11

    out = []
    out.append(run())
    x2 = small_values((4, 1), 42, device, torch.int32)
    x5 = small_values((4, 7), 65, device, torch.bfloat16).requires_grad_()
    out.append(run())
    x2 = small_values((4, 1), 43, device, torch.int32)
    x5 = small_values((4, 7), 66, device, torch.bfloat16).requires_grad_()
    out.append(run())
    return out, left1, right1
