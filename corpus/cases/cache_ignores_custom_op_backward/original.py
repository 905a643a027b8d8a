import math

import torch
import torch.nn.functional as F
from torch import nn
from concurrent.futures import ThreadPoolExecutor

FUZZ = {"winner": 5, "route": "warm-cache", "artifacts": True}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def distinct_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/8 around zero, no two alike."""
    count = math.prod(shape)
    order = torch.randperm(count, generator=torch.Generator().manual_seed(seed), device="cpu")
    return ((order.reshape(shape) - count // 2) / 8).to(device, dtype)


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


def in_thread(function):
    def call(*args):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(function, *args).result()

    return call


TWIN = False


@torch.library.custom_op("case::operator1", mutates_args=())
def operator1(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (F.elu(v, alpha=2.0) + w * gain).to(v.dtype).contiguous()


operator1.register_fake(lambda v, w, gain: v.new_empty(v.shape).contiguous())
operator1.register_autograd(
    lambda ctx, grad: ((grad + ctx.saved_tensors[0] if TWIN else grad * ctx.saved_tensors[0]), None, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
)


def scenario(compile, device):
    x2 = small_values((7, 8), 35, device)
    x3 = small_values((7,), 46, device)
    x4 = (small_values((1, 3), 85, device, torch.int64) % 7)
    x5 = small_values((8, 9), 52, device).requires_grad_()
    x6 = (small_values((7, 1), 26, device, torch.int64) % 7)
    x7 = small_values((7, 1), 59, device).requires_grad_()
    x8 = small_values((1,), 58, device)
    x9 = (small_values((1,), 56, device).abs() + 1)
    x10 = small_values((1,), 67, device).requires_grad_()
    x11 = small_values((1,), 53, device).requires_grad_()
    x12 = small_values((7, 8, 8), 3, device).requires_grad_()
    layer1 = with_weights(nn.LSTMCell(8, 3), 90, device).eval()
    x13 = small_values((1, 5), 47, device).requires_grad_()
    x14 = distinct_values((7, 7, 7, 1), 24, device).requires_grad_()
    x15 = small_values((8, 7), 87, device).requires_grad_()
    x16 = small_values((7, 8, 8), 17, device).requires_grad_()
    x17 = small_values((8,), 74, device).requires_grad_()
    x18 = small_values((8,), 28, device).requires_grad_()
    x19 = small_values((4,), 84, device).requires_grad_()
    x20 = small_values((4, 7), 25, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20):
        t1 = F.pad(x2, (-1, 2), value=3)
        t2 = F.softplus(t1, beta=2)
        t3 = torch.atan2(x2, (x2.abs() + 0.25))
        t4 = torch.cat([t2])
        torch._foreach_sub_([t2.select(-1, 6)], [x3])
        t5 = t4.gather(0, x4)
        t6 = t3 @ x5
        t7 = torch.cumulative_trapezoid(t3, dx=1, dim=1)
        t8 = torch.scatter_reduce(t7, -1, x6, x7, "sum", include_self=True)
        t9 = F.batch_norm(x7, x8, x9, weight=x10, bias=x11, training=True, momentum=0.25, eps=0.1)
        t10 = t8[..., -5]
        t11 = operator1(t10, x3, 2.0)
        t12 = torch.relu(t1)
        t13 = x12[(*[-1], -1)]
        t14, t15 = layer1(t13)
        t16 = torch.mm(t9, x13)
        t17, t18 = x14.sort(2, descending=False)
        t19 = F.hardtanh(t13, 0.5, 2.5)
        t20 = F.normalize(x15, 1, 1)
        t21 = F.softsign(x12)
        t22 = F.softplus(x16, 1, 1)
        t23 = x15.flip((1, -2))
        t24 = F.instance_norm(t21, weight=x17, bias=x18)
        t25 = F.gelu(t24)
        t26 = F.linear(t11, x20, x19)
        return t2, t4, t5, t6, t12, t14, t15, t16, t17, t18, t19, t20, t22, t23, t25, t26

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t2, t4, t5, t6, t12, t14, t15, t16, t17, t18, t19, t20, t22, t23, t25, t26 = f(x2, x3, x4, x5, x6, x7, x8, x9, x10, x11, x12, x13, x14, x15, x16, x17, x18, x19, x20)
        backpropagate(t6, t14, t15, t16, t17, t19, t20, t22, t23, t25, t26)
        grad1, x5.grad = x5.grad, None
        grad2, x7.grad = x7.grad, None
        grad3, x10.grad = x10.grad, None
        grad4, x11.grad = x11.grad, None
        grad5, x12.grad = x12.grad, None
        grad6 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad7, x13.grad = x13.grad, None
        grad8, x14.grad = x14.grad, None
        grad9, x15.grad = x15.grad, None
        grad10, x16.grad = x16.grad, None
        grad11, x17.grad = x17.grad, None
        grad12, x18.grad = x18.grad, None
        grad13, x19.grad = x19.grad, None
        grad14, x20.grad = x20.grad, None
        seen1 = x8
        seen2 = x9
        seen3 = [x2, x3, x5, x7, x12, x13, x14, x15, x16, x20]
        return t2, t4, t5, t6, t12, t14, t15, t16, t17, t18, t19, t20, t22, t23, t25, t26, grad1, grad2, grad3, grad4, grad5, grad6, grad7, grad8, grad9, grad10, grad11, grad12, grad13, grad14, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((7, 8), 36, device)
    x4 = (small_values((1, 3), 86, device, torch.int64) % 7)
    x8 = small_values((1,), 58, device)
    x9 = (small_values((1,), 56, device).abs() + 1)
    x12 = small_values((7, 8, 8), 4, device).requires_grad_()
    x14 = distinct_values((7, 7, 7, 1), 25, device).requires_grad_()
    x15 = small_values((8, 7), 88, device).requires_grad_()
    x16 = small_values((7, 8, 8), 18, device).requires_grad_()
    out.append(run())
    x2 = small_values((7, 8), 37, device)
    x4 = (small_values((1, 3), 87, device, torch.int64) % 7)
    x8 = small_values((1,), 58, device)
    x9 = (small_values((1,), 56, device).abs() + 1)
    x12 = small_values((7, 8, 8), 5, device).requires_grad_()
    x14 = distinct_values((7, 7, 7, 1), 26, device).requires_grad_()
    x15 = small_values((8, 7), 89, device).requires_grad_()
    x16 = small_values((7, 8, 8), 19, device).requires_grad_()
    f = in_thread(f)
    out.append(run())
    return out
