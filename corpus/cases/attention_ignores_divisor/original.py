import torch
import torch.nn.functional as F

FUZZ = {"winner": 3}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((7, 7), 82, device, torch.bfloat16)
    x3 = small_values((7, 1), 8, device, torch.bfloat16)
    x4 = small_values((8, 3, 3), 43, device, torch.bfloat16)
    x5 = small_values((3, 3, 12, 3), 89, device, torch.bfloat16)
    x6 = (small_values((3, 3, 1, 1), 69, device, torch.bfloat16) / 2)
    x7 = (small_values((3,), 55, device, torch.bfloat16) + 0.0625)
    x8 = small_values((3, 8), 42, device, torch.bfloat16)
    x9 = small_values((14, 8), 81, device, torch.bfloat16)
    x10 = small_values((3, 1, 5, 1), 96, device, torch.bfloat16)
    x11 = (small_values((3, 3, 12, 3), 94, device, torch.bfloat16) / 4)[:1].expand(3, -1, -1, -1)
    x12 = small_values((3, 3, 12, 3), 84, device, torch.bfloat16)
    x13 = (small_values((3, 1, 5, 1), 66, device, torch.float64) / 4).contiguous(memory_format=torch.channels_last)
    x14 = small_values((3, 1, 5, 1), 71, device, torch.float64)
    x15 = (small_values((5, 5), 40, device, torch.float64) / 2)

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        t1 = (x2 * -1) * x3
        t2 = x3.to(torch.bfloat16).to(torch.float64) * 2
        t3 = (x2 + torch.ones((), dtype=torch.float64, device=x2.device)) + 1
        parts = torch.split(x4, [6, 1, 1], 0)
        t4 = torch.cat([*parts, parts[0]], 0) + 1
        torch._dynamo.graph_break()
        t5 = torch.amax(t4, 2, True) + t4.min()
        t6 = F.conv2d(x5, x6, x7, stride=(3, 1), padding=1, dilation=(2, 1))
        t7, t8 = torch.std(t4, 1, correction=0), t4.var(1)
        t9 = x9 - t8 @ x8
        t10 = torch.cat([-t6[..., t6.shape[-1] // 2 :], t6[..., : t6.shape[-1] // 2]], -1) * x10 + t6
        t11 = torch.cat([x10, x10[:0]]) * 2
        scores = ((x5 / 2) / 4.0) @ x11.transpose(-2, -1)
        weights = scores.softmax(-1).type_as(scores)
        t12 = weights @ x12
        scores = (x10 / 2).to(torch.float64) @ x13.transpose(-2, -1) / 2.0
        weights = F.dropout((scores + x15).softmax(-1).type_as(scores), 0.0)
        t13 = weights @ x14
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13

    f = compile(fn, backend="inductor", options={"triton.use_block_ptr": True})

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        seen1 = [x2, x3, x4, x5, x8, x9, x10]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, t11, t12, t13, seen1

    out = []
    out.append(run())
    x2 = small_values((7, 7), 83, device, torch.bfloat16)
    x4 = small_values((8, 3, 3), 44, device, torch.bfloat16)
    x5 = small_values((3, 3, 12, 3), 90, device, torch.bfloat16)
    out.append(run())
    x2 = small_values((7, 7), 84, device, torch.bfloat16)
    x4 = small_values((8, 3, 3), 45, device, torch.bfloat16)
    x5 = small_values((3, 3, 12, 3), 91, device, torch.bfloat16)
    out.append(run())
    return out
