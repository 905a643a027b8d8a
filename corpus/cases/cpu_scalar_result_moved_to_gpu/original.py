import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((4, 9), 52, device, torch.int64).gt(0)
    x3 = small_values((4, 9), 5, device, torch.int64).gt(0)
    batch1 = small_values((4, 6), 52, device)
    state1 = small_values((3, 6), 63, device)
    torch._dynamo.mark_static_address(state1)
    layer1 = with_weights(nn.Sequential(nn.Linear(6, 6), nn.BatchNorm1d(6, eps=0.25), nn.Tanh()), 69, device)
    host1 = torch.tensor(0.5)

    def fn(x2, x3, batch1, host1):
        t1 = torch.maximum(x2, x3)
        flow1 = batch1.sin() + state1.sum(0)
        t2 = flow1[0].sin().detach().float().clone()
        seen1 = state1[1:]
        flow2 = layer1(flow1.sin().repeat(2, 1)) + t2.sin().mean()
        flow3 = flow2.sin() * host1 + t2.sin().mean()
        t3 = flow3[0].sin().detach().float().clone()
        t4 = t3.amin(-1, keepdim=True)
        t5 = F.pad(t4, (0, 3), value=2.5)
        return t1, flow1, seen1, flow2, flow3, t4, t5

    f = compile(fn, backend="inductor", mode="reduce-overhead")

    def run():
        t1, flow1, seen1, flow2, flow3, t4, t5 = f(x2, x3, batch1, host1)
        seen2 = state1.clone()
        backpropagate(flow2)
        seen3 = [w.grad.clone() for w in layer1.parameters() if w.grad is not None]
        torch.optim.SGD(layer1.parameters(), lr=1 / 64).step()
        layer1.zero_grad()
        seen4 = layer1[1].running_mean.clone()
        return t1, flow1, seen1, seen2, flow2, seen3, seen4, flow3, t4, t5

    out = []
    torch.compiler.cudagraph_mark_step_begin()
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 53, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 53, device)
    host1 = torch.tensor(1.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 54, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 54, device)
    host1 = torch.tensor(2.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 55, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((3, 6), 55, device)
    host1 = torch.tensor(3.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 56, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 56, device)
    host1 = torch.tensor(4.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 57, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 57, device)
    state1.data = small_values((3, 6), 64, device)
    host1 = torch.tensor(5.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 58, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((4, 6), 58, device)
    host1 = torch.tensor(6.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    x2 = small_values((4, 9), 59, device, torch.int64).gt(0)
    torch.compiler.cudagraph_mark_step_begin()
    batch1 = small_values((3, 6), 59, device)
    host1 = torch.tensor(7.5)
    out.append(tree_map_only(torch.Tensor, torch.clone, run()))
    return out
