import functools

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

FUZZ = {"winner": 4}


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


def backpropagate(*results, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads, **options)
    return grads


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.detach()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


@torch.library.custom_op("case::operator1", mutates_args=())
def operator1(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (F.silu(F.relu6(v * 2)) + w * gain).to(v.dtype).contiguous()


operator1.register_fake(lambda v, w, gain: v.new_empty(v.shape).contiguous())
operator1.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[0], -grad, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output),
)


def scenario(compile, device):
    x2 = small_values((4, 4), 15, device).requires_grad_()
    x3 = small_values((1, 4), 60, device).requires_grad_()
    layer1 = with_weights(nn.BatchNorm1d(2, momentum=0.5), 86, device).eval()
    x4 = small_values((4,), 4, device).requires_grad_()
    x5 = small_values((2, 4, 1), 29, device).requires_grad_()

    def fn(x2, x3, x4, x5):
        with torch.no_grad():
            x2.permute((-2, 1)).lerp_(x3, 0.5)
        t1 = x3[..., :-1:2]
        t2 = layer1(t1)
        t3 = torch.cat([v.amin(0, keepdim=True) for v in x2])
        t4 = x4.slice_scatter(x4) + 1
        t5 = torch.clone(x4)
        t6 = x2.movedim(0, -1)
        t5[-4:2:3].add_(t5[-4:2:3].flip(0))
        t7 = checkpoint(lambda v: Custom1.apply(v, 2), t6, use_reentrant=False, context_fn=functools.partial(torch.utils.checkpoint.create_selective_checkpoint_contexts, [torch.ops.aten.sum.dim_IntList, torch.ops.aten.add.Tensor, torch.ops.aten.mul.Tensor]))
        t8 = t7.unfold(0, 1, 3)
        t9 = operator1(t8, x5, 2.0)
        return t2, t3, t4, t5, t7, t9

    f = compile(fn, backend="inductor")

    def run():
        t2, t3, t4, t5, t7, t9 = f(x2, x3, x4, x5)
        backpropagate(t2, t3, t4, t5, t7, t9, x2, retain_graph=True)
        backpropagate(t2, t3, t4, t5, t7, t9, x2)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3 = [weight.grad for weight in layer1.parameters()]
        layer1.zero_grad()
        grad4, x4.grad = x4.grad, None
        grad5, x5.grad = x5.grad, None
        seen1 = x2
        seen2 = [kept.clone() for kept in layer1.state_dict().values()]
        seen3 = [x3, x5]
        return t2, t3, t4, t5, t7, t9, grad1, grad2, grad3, grad4, grad5, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((4, 4), 16, device).requires_grad_()
    out.append(run())
    return out
