import torch
import torch.nn.functional as F

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator2", mutates_args=["v", "w"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator3", mutates_args=())
def operator3(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return ((v * v) + w * gain).to(v.dtype).contiguous()


operator3.register_fake(lambda v, w, gain: v.new_empty(v.shape).contiguous())


@torch.library.custom_op("case::operator4", mutates_args=["v"])
def operator4(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator5", mutates_args=["v"])
def operator5(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator6", mutates_args=())
def operator6(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (F.hardtanh(F.relu(v), -0.5, 3) + w * gain).to(v.dtype).mT.contiguous().mT


operator6.register_fake(lambda v, w, gain: v.new_empty(v.shape).mT.contiguous().mT)


@torch.library.custom_op("case::operator7", mutates_args=())
def operator7(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (torch.rsub(v, 1.5, alpha=-1) + w * gain).to(v.dtype).mT.contiguous().mT


operator7.register_fake(lambda v, w, gain: v.new_empty(v.shape).mT.contiguous().mT)


def scenario(compile, device):
    x2 = small_values((1, 6, 2), 47, device)
    x3 = small_values((2, 6), 59, device, torch.bfloat16).repeat(2, 1).chunk(2)[-1]
    x4 = small_values((2, 6), 69, device, torch.bfloat16)
    x5 = small_values((2, 2, 2, 4), 46, device, torch.bfloat16)
    x6 = small_values((2, 1, 2, 4), 88, device, torch.bfloat16).contiguous(memory_format=torch.channels_last)
    x7 = small_values((0, 16, 2, 4), 91, device, torch.bfloat16).repeat(2, 1, 1, 1).chunk(2)[-1]
    x8 = small_values((0, 16, 2, 4), 27, device, torch.bfloat16)

    def fn(x2, x3, x4, x5, x6, x7, x8):
        t1 = F.hardtanh(x2, -1.5, 1)
        operator1(x2, t1.detach())
        operator2(x2[:, :1], x2[:, -1:])
        t2 = F.interpolate(t1, size=(4,), mode="nearest")
        t3 = operator3(x3, x4, 2.0)
        operator4(x5.permute((2, -4, 1, 3)), x6.detach())
        t4 = F.silu(t2)
        operator5(t4[..., -2:7], t1.detach())
        t5 = operator6(t3, x4, 2.0)
        t6 = t5[..., 1:-1]
        t7 = operator7(x7, x8, 2.0)
        return t4, t6, t7

    f = compile(fn, backend="inductor")

    def run():
        t4, t6, t7 = f(x2, x3, x4, x5, x6, x7, x8)
        seen1 = x2
        seen2 = x5
        seen3 = [x3, x4, x6, x7, x8]
        return t4, t6, t7, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((1, 6, 2), 48, device)
    x3 = small_values((2, 6), 60, device, torch.bfloat16).repeat(2, 1).chunk(2)[-1]
    x5 = small_values((2, 2, 2, 4), 47, device, torch.bfloat16)
    x7 = small_values((0, 16, 2, 4), 92, device, torch.bfloat16).repeat(2, 1, 1, 1).chunk(2)[-1]
    out.append(run())
    x2 = small_values((1, 6, 2), 49, device)
    x3 = small_values((2, 6), 61, device, torch.bfloat16).repeat(2, 1).chunk(2)[-1]
    x5 = small_values((2, 2, 2, 4), 48, device, torch.bfloat16)
    x7 = small_values((0, 16, 2, 4), 93, device, torch.bfloat16).repeat(2, 1, 1, 1).chunk(2)[-1]
    out.append(run())
    return out
