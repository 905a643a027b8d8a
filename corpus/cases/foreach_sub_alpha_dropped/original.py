import torch
import torch.nn.functional as F

FUZZ = {"exact": True, "winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((9, 9), 56, device)
    x3 = small_values((2, 7, 2, 3), 62, device)
    x4 = small_values((9,), 85, device, torch.int64)
    x5 = small_values((9, 13), 3, device, torch.float16)
    x6 = small_values((4, 5), 37, device)

    def fn(x2, x3, x4, x5, x6):
        t1 = x2.reshape((3, 3, 9))
        t2, t3 = t1.detach().aminmax()
        t4 = x2.detach().topk(5, 1, largest=False).values
        t5 = F.pad(t4, (2, 2, 2, -1), value=1.5)
        t6 = F.pad(t5, (-1, 1)) * 2
        torch._dynamo.graph_break()
        t7 = F.pad(x2, (1, 3), mode="reflect")
        t8 = F.pixel_unshuffle(x3.repeat(1, 1, 2, 2), 2)
        t9 = t6.clone().unsqueeze_(0).squeeze_()
        t9[..., -2:] *= -3.0
        t10 = torch.abs(t6)
        t11 = torch.diagonal(t10, -1, -2, -1)
        t12 = t11 * x4
        t13 = t12 * t11
        t14 = (t10 * 1.5).to(torch.bool).to(t10.dtype) * 2
        t15 = t13.flatten()
        t16 = t14[..., 2:9:2]
        t17 = t7.maximum(x5)
        t18 = torch.unsqueeze(t16, 2).expand((-1, -1, 2))
        t19 = x4[..., None] * torch.tensor([1, -2, 3], dtype=x4.dtype, device=x4.device)
        t20 = F.leaky_relu(t10, 0.25)
        t21, t22 = torch._foreach_sub([t17, t2], [t7, t2 * 2], alpha=-2)
        t23 = x2[..., :8:2]
        t24 = t23 @ x6
        t25 = F.relu(t19)
        return t1, t2, t3, t4, t5, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t24, t25

    class Runner:
        def __call__(self, *args):
            return fn(*args)

    entry1 = Runner()

    f = compile(entry1, backend="inductor", options={"memory_planning": True, "cpp_wrapper": True})

    def run():
        t1, t2, t3, t4, t5, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t24, t25 = f(x2, x3, x4, x5, x6)
        seen1 = [x2, x3, x4, x5, x6]
        return t1, t2, t3, t4, t5, t7, t8, t9, t10, t12, t13, t14, t15, t16, t17, t18, t19, t20, t21, t22, t24, t25, seen1

    out = []
    with torch.inference_mode():
        out.append(run())
    x2 = small_values((9, 9), 57, device)
    x3 = small_values((2, 7, 2, 3), 63, device)
    with torch.inference_mode():
        out.append(run())
    return out
