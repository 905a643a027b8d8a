import torch
import torch.nn.functional as F

FUZZ = {"winner": 1}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((7, 7), 73, device, torch.int32)
    x3 = small_values((7,), 62, device)
    x4 = torch.tensor([2], device=device)
    x5 = small_values((7, 1, 2), 11, device, torch.int32)
    x6 = (small_values((4,), 67, device, torch.int64) % 2 - 1)
    x7 = (small_values((4,), 83, device, torch.int64) % 14 - 7)
    x8 = (small_values((7,), 5, device, torch.int64) % 2)
    x9 = small_values((1, 7, 4), 40, device, torch.int8)
    x10 = x9[None]
    x11 = small_values((1, 3), 49, device, torch.int8)
    x12 = (small_values((3,), 78, device, torch.int64) % 7)
    x13 = small_values((1, 1, 3, 4), 10, device, torch.int8)
    x14 = (small_values((2, 4), 36, device, torch.int64) % 4)
    level1 = torch.tensor([3.25], dtype=torch.float16, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, level1):
        t1 = torch.unsqueeze(x2, 2).expand((-1, -1, 2))
        t2 = t1.clone()
        t3 = torch.std(x3, -1, correction=2, keepdim=True)
        t4 = torch.reshape(x3, (-1, 1))
        t5 = t4.tanh()
        t6 = torch.logaddexp2(t5, t4)
        t7 = t6.permute((0, 1))
        t8 = t2[:, :-4]
        t9 = t8.index_copy(1, x4, x5)
        t10 = ((t7 / 8) / 2 + 0.5).logit()
        x5[..., -4:2] -= -3
        t11 = t10[x7, x6]
        t9.transpose(1, -3).index_fill_(-1, x8, 5)
        t12 = t11.flip(0).flip(0)
        t13 = t11.clone()
        t14 = x3.unfold(0, 4, 1)
        t15 = torch.xlogy(t12, (t14.abs() + 0.25))
        t11.squeeze(0).mul_(0.25)
        t16 = x10 + x9.sum()
        x9[..., -1].chunk(2, -1)[1][..., -2::2] = x11[..., -2::2]
        t17 = x10 * -3
        t18 = t17.index_add(-2, x12, x13, alpha=2)
        t16.add_(x9)
        t19 = F.embedding(x14, t14, padding_idx=-1)
        t20 = t19.unsqueeze(1).expand((-1, 2, -1, -1))
        t21 = F.pad(t20, (1, 1, 2, 2))
        t22 = t18.movedim(-2, -4)
        t23 = torch.einsum("...ij,...ik->...kj", t21, t21)
        s1 = level1.item()
        t24 = t3 + s1
        return t2, t9, t10, t11, t13, t15, t16, t21, t22, t23, t24

    f = compile(fn, backend="inductor", options={"triton.persistent_reductions": False})

    def run():
        t2, t9, t10, t11, t13, t15, t16, t21, t22, t23, t24 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, level1)
        seen1 = x5
        seen2 = x9
        seen3 = [x2, x3, x10, x11, x13]
        return t2, t9, t10, t11, t13, t15, t16, t21, t22, t23, seen1, seen2, seen3, t24

    out = []
    out.append(run())
    x2 = small_values((7, 7), 74, device, torch.int32)
    x3 = small_values((7,), 63, device)
    x5 = small_values((7, 1, 2), 11, device, torch.int32)
    x7 = (small_values((4,), 84, device, torch.int64) % 14 - 7)
    x9 = small_values((1, 7, 4), 41, device, torch.int8)
    x10 = x9[None]
    level1 = torch.tensor([2.5], dtype=torch.float16, device=device)
    out.append(run())
    return out
