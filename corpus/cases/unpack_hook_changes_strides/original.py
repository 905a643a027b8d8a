import torch
from torch import nn

FUZZ = {"winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def with_weights(layer, seed, device, dtype=torch.float32):
    for number, (name, tensor) in enumerate(layer.state_dict().items()):
        if tensor.is_floating_point():
            values = small_values(tensor.shape, seed + number, "cpu") / 4 + ("bias" in name) / 64
            tensor.copy_(values.abs() + 0.5 if "running_var" in name else values)
    return layer.to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + r.new_full((), 0.25) for r in results]
    run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((4, 12, 4), 83, device).requires_grad_()
    x3 = small_values((4, 4, 4, 1), 51, device).requires_grad_()
    layer1 = with_weights(nn.LSTMCell(4, 3), 58, device)
    x4 = small_values((12, 4), 34, device)[:1].expand(12, -1).requires_grad_()
    x5 = small_values((4, 4, 4, 1), 4, device)
    x6 = (small_values((4,), 92, device, torch.int64) % 8 - 4)
    x7 = small_values((4, 4, 4, 1), 3, device)
    layer2 = with_weights(nn.TransformerEncoderLayer(4, 2, 8, 0.0, 'gelu', batch_first=False, norm_first=True), 30, device)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = x2.unfold(-2, 1, 3)
        t2 = torch.special.xlog1py(x3, (t1.abs() + 0.5))
        t3, t4 = layer1(x4)
        t5 = x5.index_put([x6], x7, accumulate=True)
        t6 = t2.unbind(0)[-4]
        t7 = layer2(x2)
        return t2, t3, t4, t5, t6, t7

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t2, t3, t4, t5, t6, t7 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t2, t3, t4, t6, t7)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad4, x4.grad = x4.grad, None
        grad5 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        seen1 = [x2, x3, x4]
        return t2, t3, t4, t5, t6, t7, grad1, grad2, grad3, grad4, grad5, seen1

    out = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().clone(), lambda t: t):
        out.append(run())
    x2 = small_values((4, 12, 4), 84, device).requires_grad_()
    x4 = small_values((12, 4), 35, device)[:1].expand(12, -1).requires_grad_()
    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().clone(), lambda t: t):
        out.append(run())
    return out
