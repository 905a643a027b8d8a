import torch
import torch.nn.functional as F

FUZZ = {"exact": True, "winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator2", mutates_args=["v"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator4", mutates_args=["v"])
def operator4(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator5", mutates_args=["v"])
def operator5(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator6", mutates_args=["v"])
def operator6(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator7", mutates_args=["v"])
def operator7(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((8, 8), 9, device)
    x3 = small_values((7,), 32, device).requires_grad_()
    x4 = small_values((), 20, device).requires_grad_()

    def fn(x2, x3, x4):
        operator1(x2.diagonal(-1, -2, -1), x3.detach())
        t1 = x2.clone()
        operator2(t1.diagonal(2, 0, 1), x4.detach())
        operator3(t1.diagonal(2, 0, 1), x4.detach())
        operator4(t1, x4.detach())
        t2 = F.softshrink(t1)
        operator5(t2, t1.detach())
        operator6(t2, t1.detach())
        t3 = t2.flatten(1)
        operator7(t1[:2:2], x4.detach())
        return t1, t2, t3

    f = compile(fn, backend="inductor")

    def run():
        t1, t2, t3 = f(x2, x3, x4)
        seen1 = x2
        seen2 = [x3, x4]
        return t1, t2, t3, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((8, 8), 10, device)
    out.append(run())
    return out
