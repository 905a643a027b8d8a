import torch
import torch.nn.functional as F

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 1), 51, device).repeat_interleave(2, 0)[1::2]
    x3 = small_values((4, 2), 47, device)

    def fn(x2, x3):
        t1 = x2.relu()
        torch._dynamo.graph_break()
        t2 = F.pad(t1, (0, 0), mode="replicate")
        t3 = F.pad(t2, (0, 1, 0, 1))
        t4 = F.leaky_relu(t3)
        with torch.enable_grad():
            leaf = t4.detach().requires_grad_()
            (lambda v: v.logcumsumexp(-1))(leaf).sum().backward(inputs=[leaf])
            t5 = leaf.grad
        t5.lerp_(t4, 0.25)
        t6 = t4 * x3
        t7 = F.pairwise_distance(t4, t6, 1, 0.25, keepdim=True)
        return t1, t5, t7

    f = compile(fn, backend="inductor")

    def run():
        t1, t5, t7 = f(x2, x3)
        seen1 = [x2, x3]
        return t1, t5, t7, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 1), 52, device).repeat_interleave(2, 0)[1::2]
    out.append(run())
    return out
