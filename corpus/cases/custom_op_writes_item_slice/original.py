import torch

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


@torch.library.custom_op("case::operator1", mutates_args=["v", "w"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    w.mul_(2).add_(v.add_(1))


@torch.library.custom_op("case::operator2", mutates_args=["v"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator3", mutates_args=["vs"])
def operator3(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator4", mutates_args=["vs"])
def operator4(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


def scenario(compile, device):
    x2 = small_values((300, 5), 19, device, torch.int32).mT.contiguous().mT
    x3 = small_values((5,), 18, device, torch.int32)
    x4 = small_values((300, 5), 57, device).movedim(0, -1).contiguous().movedim(-1, 0)

    def fn(x2, x3, x4):
        operator1(x2.mT[..., :1], x2.mT[..., -1:])
        operator2(x2.tensor_split(torch.tensor([1, 2]), 0)[2], x3.detach())
        t1 = (x4 * 1.25).clamp(-64, 64).to(torch.float8_e5m2).to(x4.dtype)
        operator3([t1[:1], t1[-1:]])
        operator4([t1[-300:27:2][:1], t1[-300:27:2][-1:]])
        t2 = t1[-302:-159:3]
        t3 = (t2 * 1.25).clamp(-64, 64).to(torch.float8_e4m3fn).to(t2.dtype)
        t4 = t2.clamp(-2, 1).prod(0)
        return t1, t3, t4

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t3, t4 = f(x2, x3, x4)
        seen1 = x2
        seen2 = [x3, x4]
        return t1, t3, t4, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((300, 5), 20, device, torch.int32).mT.contiguous().mT
    x4 = small_values((300, 5), 58, device).movedim(0, -1).contiguous().movedim(-1, 0)
    out.append(run())
    return out
