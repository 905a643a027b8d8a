import torch

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((2, 3, 1100), 38, device, torch.int64)
    x3 = small_values((2, 3, 1100), 80, device).movedim(0, -1).contiguous().movedim(-1, 0)

    def fn(x2, x3):
        t1 = torch.detach(x2).sum(1, dtype=torch.int64)
        t2 = ((x3 / 8) + 1).cumprod(-1)
        torch._dynamo.graph_break()
        x3.mul_(0.25)
        return t1, t2

    f = compile(fn, backend="inductor")

    def run():
        t1, t2 = f(x2, x3)
        seen1 = x3
        seen2 = [x2]
        return t1, t2, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((2, 3, 1100), 39, device, torch.int64).movedim(0, -1).contiguous().movedim(-1, 0)
    x3 = small_values((2, 3, 1100), 81, device).movedim(0, -1).contiguous().movedim(-1, 0)
    out.append(run())
    x2 = small_values((2, 3, 1100), 40, device, torch.int64).movedim(0, -1).contiguous().movedim(-1, 0)
    x3 = small_values((2, 3, 1100), 82, device).movedim(0, -1).contiguous().movedim(-1, 0)
    out.append(run())
    return out
