import torch
import torch.nn.functional as F
from torch.autograd import forward_ad

FUZZ = {"winner": 4, "route": "export"}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((300, 2), 62, device)
    x3 = small_values((300, 1), 94, device)
    x4 = small_values((3, 2), 3, device)
    x5 = small_values((3,), 6, device)
    x6 = small_values((300, 2), 99, device)

    def fn(x2, x3, x4, x5, x6):
        x2[-302:261:2].select(-2, -29).sigmoid_()
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x2.clone(), x6.clone())
            primal, tangent = forward_ad.unpack_dual((lambda v: F.rms_norm(torch.addmm(x3, v, x4.mT), (3,), weight=x5, eps=2.0))(dual))
            t1, t2 = primal * 1, tangent * 1
        t3 = torch.stack([(v * -1.3 + 1e-3) for v in x4])
        t4 = x4 * t3
        return t1, t2, t3, t4

    f = compile(fn)

    def run():
        t1, t2, t3, t4 = f(x2, x3, x4, x5, x6)
        seen1 = x2
        seen2 = [x3, x4, x6]
        return t1, t2, t3, t4, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((300, 2), 63, device)
    out.append(run())
    x2 = small_values((300, 2), 64, device)
    out.append(run())
    return out
