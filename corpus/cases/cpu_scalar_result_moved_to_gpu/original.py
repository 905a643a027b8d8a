import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only

FUZZ = {"winner": 2}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    batch1 = small_values((4, 6), 78, device)
    host1 = 0 % 3 + 2
    batch2 = small_values((4, 6), 89, device)
    state1 = nn.Module()
    state1.register_buffer("kept", small_values((3, 6), 38, device))
    host2 = torch.tensor(0.5)
    x2 = small_values((5,), 99, device)
    x3 = (small_values((), 98, device) * 4 + 1)
    x4 = small_values((5, 5, 5), 75, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x5 = small_values((5, 5, 9), 14, device, torch.int64).gt(0)
    x6 = small_values((5, 5), 67, device, torch.int64).gt(0)

    def fn(batch1, host1, batch2, host2, x2, x3, x4, x5, x6):
        flow1 = batch1.sin() * host1
        state1.kept.add_(1)
        flow2 = batch2.sin() + state1.kept.sum(0)
        seen1 = state1.kept.t()
        host2.add_(1)
        flow3 = flow2.sin() * (host2 + 1)
        seen4 = host2 - 2
        t1 = torch.argmax(x2, 0)
        t2 = x2.detach() // x3.detach()
        t2[:4:2].mul_(t2[:4:2].cumsum(0))
        t3 = F.interpolate(x4, size=(9,), mode="linear", align_corners=True)
        inside = (t3 / 8) / 4 + 0.5
        t4, t5, t6, t7 = torch.ops.prims.maximum(inside, 1 - inside), torch.ops.prims.sqrt(inside), torch.ops.prims.asinh(inside), torch.ops.prims.acos(inside)
        t8 = t2.sign()
        t9 = torch.masked_fill(t6, x5, 0)
        t10 = F.pad(x6, (2, -1))
        return flow1, flow2, seen1, flow3, seen4, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10

    f = compile(fn, backend="inductor", fullgraph=True, mode="reduce-overhead")

    def run():
        flow1, flow2, seen1, flow3, seen4, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10 = f(batch1, host1, batch2, host2, x2, x3, x4, x5, x6)
        seen2 = state1.kept.clone()
        seen3 = host2
        return flow1, flow2, seen1, seen2, flow3, seen3, seen4, t1, t2, t3, t4, t5, t6, t7, t8, t9, t10

    out = []
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 79, device)
    host1 = 1 % 3 + 2
    batch2 = small_values((4, 6), 90, device)
    host2 = torch.tensor(1.5)
    x2 = small_values((5,), 100, device)
    x4 = small_values((5, 5, 5), 76, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 68, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 80, device)
    host1 = 2 % 3 + 2
    batch2 = small_values((4, 6), 91, device)
    host2 = torch.tensor(2.5)
    x2 = small_values((5,), 101, device)
    x4 = small_values((5, 5, 5), 77, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 69, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 81, device)
    host1 = 3 % 3 + 2
    batch2 = small_values((4, 6), 92, device)
    host2 = torch.tensor(3.5)
    x2 = small_values((5,), 102, device)
    x4 = small_values((5, 5, 5), 78, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 70, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 82, device)
    host1 = 4 % 3 + 2
    batch2 = small_values((4, 6), 93, device)
    host2 = torch.tensor(4.5)
    x2 = small_values((5,), 103, device)
    x4 = small_values((5, 5, 5), 79, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 71, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 83, device)
    host1 = 5 % 3 + 2
    batch2 = small_values((4, 6), 94, device)
    host2 = torch.tensor(5.5)
    x2 = small_values((5,), 104, device)
    x4 = small_values((5, 5, 5), 80, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 72, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 84, device)
    host1 = 6 % 3 + 2
    batch2 = small_values((4, 6), 95, device)
    state1.kept = small_values((3, 6), 39, device)
    host2 = torch.tensor(6.5)
    x2 = small_values((5,), 105, device)
    x4 = small_values((5, 5, 5), 81, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 73, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    batch1 = small_values((4, 6), 85, device)
    host1 = 7 % 3 + 2
    batch2 = small_values((4, 6), 96, device)
    host2 = torch.tensor(7.5)
    x2 = small_values((5,), 106, device)
    x4 = small_values((5, 5, 5), 82, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x6 = small_values((5, 5), 74, device, torch.int64).gt(0)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    return out
