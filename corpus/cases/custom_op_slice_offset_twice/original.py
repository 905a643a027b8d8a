import torch

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator2", mutates_args=["v", "w"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator4", mutates_args=["vs"])
def operator4(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


def scenario(compile, device):
    x2 = small_values((3, 6), 56, device).tile(2).chunk(2, -1)[-1]
    x3 = small_values((), 94, device).requires_grad_()
    x4 = small_values((3, 6), 31, device).requires_grad_()
    x5 = small_values((3, 2), 45, device)
    x6 = small_values((3, 1, 2), 5, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6):
        operator1(x2.diagonal(-2, 1, 0), x3.detach())
        t1 = torch.view_as_real(((x2 * 1j) * torch.complex(x3, x3 + 1)).resolve_conj())
        t2 = x2.reshape((3, -1))
        t3 = torch.view_as_real((torch.add(torch.polar((t2.abs() + 0.25), x4).mT.contiguous().mT, torch.complex(x2, x3).conj(), alpha=-1)).resolve_conj())
        operator2(t2.squeeze(-1)[..., :1], t2.squeeze(-1)[..., -1:])
        t4, t5 = t2.chunk(2, 0)
        t6 = torch.tril(t5, 0)
        operator3(t6.permute((-2, 1)).view((3, -1)), x5.detach())
        t7 = x5.unfold(1, 2, 3)
        t8 = torch.view_as_real((torch.polar((t7.abs() + 0.5), x6).neg()).resolve_conj())
        operator4([t6[..., :1], t6[..., -1:]])
        return t1, t3, t4, t5, t6, t8

    f = compile(fn, backend="inductor")

    def run():
        t1, t3, t4, t5, t6, t8 = f(x2, x3, x4, x5, x6)
        backpropagate(t1, t3, t8)
        grad1, x3.grad = x3.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x6.grad = x6.grad, None
        seen1 = x2
        seen2 = [x3, x4, x5, x6]
        return t1, t3, t4, t5, t6, t8, grad1, grad2, grad3, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((3, 6), 57, device).tile(2).chunk(2, -1)[-1]
    out.append(run())
    x2 = small_values((3, 6), 58, device).tile(2).chunk(2, -1)[-1]
    out.append(run())
    return out
