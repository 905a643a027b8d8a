import torch

FUZZ = {"winner": 0, "route": "export", "strict": True, "decompositions": "functional"}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 33), 66, device, torch.int64).gt(0).mT.contiguous().mT
    x3 = small_values((3, 33), 63, device).tile(2).chunk(2, -1)[-1]
    x4 = small_values((3, 33), 65, device)
    x5 = torch.tensor([1, 0], device=device)
    x6 = small_values((3, 2), 83, device)
    x7 = small_values((33, 1), 84, device)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2[..., -5:3]
        t2 = torch.cdist(x3, x4 + 0.25, 2)
        t3 = torch.ones_like(t2)
        t4 = t2 - 2.5
        t5 = torch.scatter(t4, -1, x5.view((1, -1)).expand_as(x6), x6)
        t6 = x7.mT
        t7 = t5.detach().sort(1, True).values
        t8 = t7.clamp(-2, 1).prod(1, keepdim=True)
        return t1, t2, t3, t4, t5, t6, t7, t8

    f = compile(fn, dynamic=True)

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8 = f(x2, x3, x4, x5, x6, x7)
        seen1 = [x2, x3, x4, x6, x7]
        return t1, t2, t3, t4, t5, t6, t7, t8, seen1

    out = []
    out.append(run())
    x2 = small_values((3, 37), 67, device, torch.int64).gt(0).mT.contiguous().mT
    x3 = small_values((3, 33), 64, device).tile(2).chunk(2, -1)[-1]
    x7 = small_values((33, 1), 85, device)
    out.append(run())
    x2 = small_values((3, 3), 68, device, torch.int64).gt(0).mT.contiguous().mT
    x3 = small_values((3, 33), 65, device)
    x7 = small_values((33, 1), 86, device)
    out.append(run())
    return out
