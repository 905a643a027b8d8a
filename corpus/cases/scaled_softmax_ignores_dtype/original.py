import torch
import torch.nn.functional as F
from torch import nn

FUZZ = {"winner": 3}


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


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


def scenario(compile, device):
    x2 = small_values((2, 2), 20, device).requires_grad_()
    x3 = small_values((2, 1), 15, device, torch.float64)
    x4 = torch.tensor([3], device=device)
    x5 = small_values((), 53, device).requires_grad_()
    x6 = small_values((4,), 61, device, torch.int64)
    x7 = small_values((2, 2), 44, device)
    x8 = small_values((4,), 53, device, torch.float64).sort().values.contiguous()
    x9 = small_values((6, 6), 76, device, torch.int64)
    x10 = small_values((2, 12, 2), 89, device).mT.contiguous().mT.requires_grad_()
    x11 = small_values((4,), 51, device).requires_grad_()
    x12 = small_values((4,), 47, device).requires_grad_()
    x13 = small_values((1, 2), 3, device, torch.int64)
    x14 = small_values((12, 2), 17, device).requires_grad_()
    x15 = small_values((2, 2, 2, 12), 98, device).requires_grad_()
    layer1 = with_weights(nn.Sequential(nn.Linear(12, 6), nn.ReLU(), nn.Linear(6, 12)), 65, device).eval()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15):
        t1 = F.elu(x2, alpha=2.0)
        t2 = x2 * x3
        t3 = torch.arange(1, 11, 3, dtype=t1.dtype, device=t1.device)
        t4 = torch.index_put(t3, [x4], x5)
        t5 = F.pad(t2, (2, 2, 3, 1), value=2)
        t6 = t4.detach().cummin(0).values
        t7 = x3[::3]
        t8 = t7 ** 2
        t9 = torch.addcmul(t4, x6, t6, value=3)
        t10 = t9.reshape((2, -1))
        t11 = F.glu(x7, -1)
        t12 = t9.logcumsumexp(0)
        t13 = t10.to(torch.float16)
        t14 = torch.searchsorted(x8, t5, side='right')
        t15 = t9[None]
        t16, t17 = torch.kthvalue(t2, 2, -2, keepdim=True)
        t18 = t14.gather(1, x9.long() % t14.size(1))
        shifted = (x10 - x10.amax(2, keepdim=True)).exp()
        t19 = shifted / shifted.sum(2, keepdim=True)
        t20 = F.layer_norm(t15, (4,), weight=x11, bias=x12, eps=0.5)
        t21 = t17 | x13
        t22 = x2.amax(-2, keepdim=True)
        t23 = (x14 + 1).reshape(-1).view(x14.shape) * 2
        t24 = t2.log_softmax(1, dtype=torch.float32)
        t25 = F.max_pool1d(t19, (2,), stride=(2,), padding=(1,), ceil_mode=True)
        t26 = x15.mT
        t27 = t26.exp()
        t28 = layer1(x15)
        t29 = t23[7:12:3]
        return t2, t4, t5, t8, t9, t11, t12, t13, t14, t16, t17, t18, t20, t21, t22, t24, t25, t27, t28, t29

    f = compile(fn, backend="inductor", fullgraph=True, options={"force_pointwise_cat": True})

    def run():
        t2, t4, t5, t8, t9, t11, t12, t13, t14, t16, t17, t18, t20, t21, t22, t24, t25, t27, t28, t29 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15)
        backpropagate(t2, t4, t5, t9, t12, t13, t16, t20, t22, t24, t25, t27, t28, t29)
        grad1, x2.grad = x2.grad, None
        grad2, x5.grad = x5.grad, None
        grad3, x10.grad = x10.grad, None
        grad4, x11.grad = x11.grad, None
        grad5, x12.grad = x12.grad, None
        grad6, x14.grad = x14.grad, None
        grad7, x15.grad = x15.grad, None
        grad8 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        seen1 = [x2, x3, x5, x6, x7, x9, x10, x13, x14, x15]
        return t2, t4, t5, t8, t9, t11, t12, t13, t14, t16, t17, t18, t20, t21, t22, t24, t25, t27, t28, t29, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, seen1

    out = []
    out.append(run())
    x2 = small_values((2, 2), 21, device).requires_grad_()
    x7 = small_values((2, 2), 45, device)
    x10 = small_values((2, 12, 2), 90, device).mT.contiguous().mT.requires_grad_()
    x14 = small_values((12, 2), 18, device).requires_grad_()
    x15 = small_values((2, 2, 2, 12), 99, device).requires_grad_()
    out.append(run())
    return out
