import torch
import torch.nn.functional as F

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["vs"])
def operator1(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator2", mutates_args=["v", "w"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator4", mutates_args=["v"])
def operator4(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


def scenario(compile, device):
    x2 = small_values((3, 7, 3, 1), 18, device)
    x3 = small_values((), 20, device).requires_grad_()
    x4 = small_values((3, 7, 2), 21, device)

    def fn(x2, x3, x4):
        t1 = torch.view_as_real(((x2 * (2 - 1j)).conj().mean(3)).resolve_conj())
        t2 = torch.view_as_real(((t1 * 1j)).resolve_conj())
        operator1([t2.split([2, 1], 0)[1][:, :1], t2.split([2, 1], 0)[1][:, -1:]])
        t3 = F.pixel_shuffle(x2.repeat(1, 4, 1, 1)[..., :3, :3], 2)
        operator2(t3[:, :1], t3[:, -1:])
        t4 = torch.cat([t2, t2.flip(-3)], -3)
        t5, t6 = t1.square().sum(-4), t1.amax(2)
        operator3(t3.flatten(), x3.detach())
        t7 = (torch.complex(t6, x4)).real * 2
        operator4(t5.flatten(), x3.detach())
        return t2, t3, t4, t5, t7

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5, t7 = f(x2, x3, x4)
        seen1 = [x2, x3, x4]
        return t2, t3, t4, t5, t7, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 7, 3, 1), 19, device)
    out.append(run())
    return out
