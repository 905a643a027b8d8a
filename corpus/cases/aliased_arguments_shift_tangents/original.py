import torch

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


@torch.library.custom_op("case::operator1", mutates_args=["vs"])
def operator1(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator2", mutates_args=["v", "w"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator3", mutates_args=["vs"])
def operator3(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator4", mutates_args=["v", "w"])
def operator4(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


def scenario(compile, device):
    x2 = small_values((3, 16), 43, device, torch.int64).mT.contiguous().mT
    x3 = small_values((3, 16, 3), 39, device).mT.contiguous().mT.requires_grad_()
    x4 = small_values((3, 6), 86, device)
    x5 = small_values((3, 1), 76, device).requires_grad_()
    x6 = small_values((6, 2), 43, device).requires_grad_()
    torch._functorch.config.activation_memory_budget = 0.0

    def fn(x2, x3, x4, x5, x6):
        operator1([x2[..., :1], x2[..., -1:]])
        operator2(x2[None][:, :1], x2[None][:, -1:])
        operator3([x2[..., :1], x2[..., -1:]])
        t1, t2, t3 = x2.tensor_split(torch.tensor([1, 2]), -2)
        t4 = torch.unflatten(t1, 1, (4, -1))
        operator4(t3[..., :1], t3[..., -1:])
        with torch.no_grad():
            x3.transpose(-1, 0).mT.mul_(2.5)
        t5 = torch.addmm(x5, x4, x6) * 2
        return t1, t2, t4, t5

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t4, t5 = f(x2, x3, x4, x5, x6)
        backpropagate(t5, x3)
        grad1, x3.grad = x3.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x6.grad = x6.grad, None
        seen1 = x2
        seen2 = x3
        seen3 = [x4, x5, x6]
        return t1, t2, t4, t5, grad1, grad2, grad3, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((3, 16), 44, device, torch.int64).mT.contiguous().mT
    x3 = small_values((3, 16, 3), 40, device).mT.contiguous().mT.requires_grad_()
    x4 = small_values((3, 6), 87, device)
    out.append(run())
    return out
