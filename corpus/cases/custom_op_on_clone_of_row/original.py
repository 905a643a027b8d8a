import torch
import torch.nn.functional as F

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["vs"])
def operator1(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator2", mutates_args=["vs"])
def operator2(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator4", mutates_args=["v"])
def operator4(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((8, 8), 43, device, torch.int64)
    x3 = x2[-1]
    x4 = small_values((5, 8, 4), 85, device)
    x5 = small_values((5, 4, 2), 8, device)

    def fn(x2, x3, x4, x5):
        operator1([x2[:1], x2[-1:]])
        t1 = x3 + x2.sum()
        t2 = x3.clone().unsqueeze_(0).squeeze_()
        t3 = x2 * t1
        operator2([t2.chunk(2, -1)[0][:1], t2.chunk(2, -1)[0][-1:]])
        t4 = t3.argmin()
        t5 = x3[7]
        t6 = t2.argmax()
        t7 = t1.unfold(-1, 1, 2)
        t8, t9 = t7.min(-2)
        F.hardswish(x4.select(1, 6), inplace=True)
        operator3(x3.view((4, 2)), t8.detach())
        operator4(x4.chunk(2, 2)[0].chunk(2, 1)[0], x5.detach())
        x5[..., -2].fill_(-1.5)
        return t1, t2, t3, t4, t5, t6, t7, t9

    f = compile(fn, backend="inductor", options={"combo_kernels": True})

    def run():
        t1, t2, t3, t4, t5, t6, t7, t9 = f(x2, x3, x4, x5)
        seen1 = x2
        seen2 = x4
        seen3 = x5
        seen4 = [x3]
        return t1, t2, t3, t4, t5, t6, t7, t9, seen1, seen2, seen3, seen4

    out = []
    out.append(run())
    x2 = small_values((8, 8), 44, device, torch.int64)
    x3 = x2[-1]
    x4 = small_values((5, 8, 4), 86, device)
    x5 = small_values((5, 4, 2), 8, device)
    out.append(run())
    return out
