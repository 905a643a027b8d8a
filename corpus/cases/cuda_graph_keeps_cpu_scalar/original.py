import torch
from torch.utils._pytree import tree_map_only

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((2, 8, 8), 14, device)[:1].expand(2, -1, -1)
    batch1 = small_values((4, 6), 20, device)
    host2 = torch.arange(6).roll(0)
    batch2 = small_values((2, 6), 61, device)
    host3 = torch.tensor(0.5)

    def fn(x2, batch1, host2, batch2, host3):
        t1 = torch.cat([x2, x2[-2:2]], 0)
        flow1 = (batch1.sin().cpu() + 1).to(device) * 2 + t1.sin().mean()
        flow2 = flow1.sin()[:, host2] + t1.sin().mean()
        seen1 = host2 + 2
        flow3 = batch2.sin() * host3
        seen2 = host3 + 2
        return flow1, flow2, seen1, flow3, seen2

    f = compile(fn, backend="inductor", mode="reduce-overhead")
    out = []
    torch.compiler.cudagraph_mark_step_begin()
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 15, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 21, device)
    host2 = torch.arange(6).roll(1)
    batch2 = small_values((3, 6), 62, device)
    host3 = torch.tensor(1.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 16, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 22, device)
    host2 = torch.arange(6).roll(2)
    batch2 = small_values((3, 6), 63, device)
    host3 = torch.tensor(2.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 17, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 23, device)
    host2 = torch.arange(6).roll(3)
    batch2 = small_values((5, 6), 64, device)
    host3 = torch.tensor(3.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 18, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 24, device)
    host2 = torch.arange(6).roll(4)
    batch2 = small_values((2, 6), 65, device)
    host3 = torch.tensor(4.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 19, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 25, device)
    host2 = torch.arange(6).roll(5)
    batch2 = small_values((3, 6), 66, device)
    host3 = torch.tensor(5.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 20, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 26, device)
    host2 = torch.arange(6).roll(6)
    batch2 = small_values((3, 6), 67, device)
    host3 = torch.tensor(6.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    x2 = small_values((2, 8, 8), 21, device)[:1].expand(2, -1, -1)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 27, device)
    host2 = torch.arange(6).roll(7)
    batch2 = small_values((5, 6), 68, device)
    host3 = torch.tensor(7.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, f(x2, batch1, host2, batch2, host3)))
    return out
