import types

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils._pytree import tree_map_only
from torch.utils._python_dispatch import return_and_correct_aliasing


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


class Boxed1(torch.Tensor):
    @staticmethod
    def __new__(cls, held, size=None, stride=None):
        size, stride = size or held.shape, stride or held.stride()
        like = dict(dtype=held.dtype, device=held.device, storage_offset=held.storage_offset())
        return torch.Tensor._make_wrapper_subclass(cls, size, stride, **like)

    def __init__(self, held, size=None, stride=None):
        self.held = held

    def __repr__(self):
        return "wrapper"

    def __tensor_flatten__(self):
        return ["held"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Boxed1(parts["held"], size, stride)

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        plain, named = tree_map_only(cls, lambda t: t.held, (args, kwargs))
        result = tree_map_only(torch.Tensor, cls, func(*plain, **named))
        return return_and_correct_aliasing(func, args, kwargs, result)


def make1():
    layer = nn.Linear(16, 16)
    layer.register_full_backward_pre_hook(lambda module, outs: (outs[0] * 3,))
    return layer


def scenario(compile, device):
    x2 = Boxed1(small_values((17, 16), 5, device).movedim(0, -1).contiguous().movedim(-1, 0)).requires_grad_()
    layer1 = with_weights(make1(), 66, device).eval()._apply(Boxed1)
    x3 = Boxed1(small_values((3, 2, 17, 1), 80, device)).requires_grad_()
    layer2 = with_weights(nn.InstanceNorm2d(2, affine=False, track_running_stats=True), 4, device)._apply(Boxed1)
    x4 = Boxed1(torch.tensor([0, 12, 2, 10, 5], device=device))
    x5 = Boxed1(small_values((3, 2, 5, 1), 59, device)).requires_grad_()
    layer3 = with_weights(nn.Sequential(nn.Conv2d(2, 4, (1, 3), (2, 1), 1, bias=False, padding_mode="replicate"), nn.BatchNorm2d(4, momentum=0.5, affine=False), nn.ReLU()), 30, device).eval()._apply(Boxed1)
    x6 = Boxed1(small_values((17,), 56, device).repeat_interleave(2, -1)[..., ::2])
    x7 = Boxed1((small_values((4,), 91, device, torch.int64) % 3))
    torch._functorch.config.activation_memory_budget = 0.8
    torch.use_deterministic_algorithms(True, warn_only=True)

    def fn(x2, x3, x4, x5, x6, x7):
        t1 = layer1(x2)
        t2 = torch.reshape(t1, (4, 17, 4))
        t3 = layer2(x3)
        t3[:, :, x4] = x5
        t4 = layer3(x5)
        x6.add_(1.5)
        t5 = x5.tril(3)
        t6 = F.avg_pool2d(t5, (4, 2), stride=(3, 2), padding=(1, 0), ceil_mode=True, count_include_pad=False, divisor_override=2)
        t7 = x3[:, :, -16]
        t8 = x6.select(0, -3)
        t9 = torch.index_fill(t7, -3, x7, 2.5)
        return t2, t3, t4, t5, t6, t7, t8, t9

    f = compile(fn, backend="aot_eager_decomp_partition")

    def run():
        t2, t3, t4, t5, t6, t7, t8, t9 = f(x2, x3, x4, x5, x6, x7)
        backpropagate(t2, t3, t4, t5, t6, t7, t9, retain_graph=True)
        seen1 = backpropagate(t2, t3, t4, t5, t6, t7, t9)
        grad1, x2.grad = x2.grad, None
        grad2 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad3, x3.grad = x3.grad, None
        grad4 = [weight.grad for weight in layer2.parameters()]
        layer2.zero_grad()
        grad5, x5.grad = x5.grad, None
        grad6 = [weight.grad for weight in layer3.parameters()]
        layer3.zero_grad()
        seen2 = [kept.clone() for kept in layer2.state_dict().values()]
        seen3 = [kept.clone() for kept in layer3.state_dict().values()]
        seen4 = x6
        seen5 = [x2, x3, x5]
        return t2, t3, t4, t5, t6, t7, t8, t9, seen1, grad1, grad2, grad3, grad4, grad5, grad6, seen2, seen3, seen4, seen5

    out = []
    out.append(run())
    x2 = Boxed1(small_values((17, 16), 6, device).movedim(0, -1).contiguous().movedim(-1, 0)).requires_grad_()
    x3 = Boxed1(small_values((3, 2, 17, 1), 81, device)).requires_grad_()
    x6 = Boxed1(small_values((17,), 57, device).repeat_interleave(2, -1)[..., ::2])
    out.append(run())
    return out
