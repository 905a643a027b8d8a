import torch
import torch.nn.functional as F
from torch.autograd import forward_ad


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scanned(step, state, rows, reverse):
    """Eager's `scan` shares code with the compiled one, so a plain loop takes its place."""
    if torch.compiler.is_compiling():
        return torch._higher_order_ops.scan(step, state, rows, reverse=reverse)
    shown = []
    for row in rows.flip(0) if reverse else rows:
        state, result = step(state, row)
        shown.append(result)
    return state, torch.stack(shown[::-1] if reverse else shown)


def mapped(function, rows):
    if torch.compiler.is_compiling():
        return torch._higher_order_ops.map(function, rows)
    return torch.stack([function(row) for row in rows])


def scenario(compile, device):
    x2 = small_values((2, 16, 7), 14, device)
    x3 = small_values((8,), 98, device)
    x4 = small_values((2, 7, 8), 5, device).mT.contiguous().mT
    x5 = small_values((2, 16, 7), 76, device)
    x6 = small_values((2, 7, 5, 4), 89, device).contiguous(memory_format=torch.channels_last)
    x7 = small_values((2, 7, 5, 4), 71, device)

    def fn(x2, x3, x4, x5, x6, x7):
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(x2.clone(), x5.clone())
            primal, tangent = forward_ad.unpack_dual((lambda v: torch.addbmm(x3, v, x4, beta=2.0, alpha=-1).transpose(0, -1))(dual))
            t1 = tangent * 1
        t2 = torch.func.jacfwd(lambda v: F.silu(torch.linalg.vector_norm(v, 4, 0).sum()))(x3)
        t3 = x4.unfold(2, 4, 1)
        with forward_ad.dual_level():
            dual = forward_ad.make_dual(t3.clone(), x7.clone())
            primal, tangent = forward_ad.unpack_dual((lambda v: ((v * x6) / 1.7))(dual))
            t4, t5 = primal * 1, tangent * 1
        t6 = t5.sum(-3)
        t7, t8 = scanned(lambda state, row: ((state * 0.5 + (lambda v: F.relu6(v * 2))(row).to(row.dtype) + row).contiguous(), state * 2), torch.ones_like(t6[0]).contiguous(), t6, reverse=True)
        t9 = mapped(lambda v: torch.var(F.glu(F.relu6(v * 2), -1), -1, unbiased=False) + 1, t7)
        t10 = mapped(lambda v: (v.square().sum(0), v.amax(-1))[1] + 1, t6)
        t11 = mapped(lambda v: F.gelu(F.hardtanh(F.leaky_relu(v, 0.25))) + 1, t6)
        return t1, t2, t4, t5, t7, t8, t9, t10, t11

    f = compile(fn, backend="aot_eager")

    def run():
        t1, t2, t4, t5, t7, t8, t9, t10, t11 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [x2, x3, x4, x5, x6, x7]
        return t1, t2, t4, t5, t7, t8, t9, t10, t11, seen1

    out = []
    with torch.device(device):
        out.append(run())
    x2 = small_values((2, 16, 7), 15, device)
    with torch.device(device):
        out.append(run())
    x2 = small_values((2, 16, 7), 16, device)
    with torch.device(device):
        out.append(run())
    return out
