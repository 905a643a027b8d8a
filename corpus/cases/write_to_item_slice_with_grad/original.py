import torch
import torch.nn.functional as F

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator2", mutates_args=())
def operator2(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (torch.special.ndtr((F.softplus(v) / 8) + 1) + w * gain).to(v.dtype).contiguous()


operator2.register_fake(lambda v, w, gain: v.new_empty(v.shape).contiguous())
operator2.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[0], None, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(inputs[1]),
)


@torch.library.custom_op("case::operator3", mutates_args=())
def operator3(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (F.logsigmoid(v) + w * gain).to(v.dtype).mT.contiguous().mT


operator3.register_fake(lambda v, w, gain: v.new_empty(v.shape).mT.contiguous().mT)
operator3.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[0], -grad, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output),
)


@torch.library.custom_op("case::operator4", mutates_args=["vs"])
def operator4(vs: list[torch.Tensor]) -> None:
    vs[0].add_(vs[1].mul_(2))


@torch.library.custom_op("case::operator5", mutates_args=())
def operator5(v: torch.Tensor, w: torch.Tensor, gain: float) -> torch.Tensor:
    return (F.logsigmoid(v) + w * gain).to(v.dtype).mT.contiguous().mT


operator5.register_fake(lambda v, w, gain: v.new_empty(v.shape).mT.contiguous().mT)
operator5.register_autograd(
    lambda ctx, grad: (grad * ctx.saved_tensors[0], -grad, None),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(output),
)


def scenario(compile, device):
    x2 = small_values((1, 16, 1), 11, device, torch.int64)
    x3 = small_values((1, 16, 1), 4, device, torch.int64)
    x4 = small_values((3, 3, 16), 88, device, torch.float16).requires_grad_()
    x5 = small_values((3, 3, 16), 22, device, torch.float16).requires_grad_()
    x6 = small_values((2, 16, 16), 27, device, torch.float16)
    x7 = small_values((3, 3, 16), 7, device, torch.float16)
    x8 = (small_values((2, 3), 23, device, torch.int64) % 6 - 3).mT.contiguous().mT
    torch._functorch.config.activation_memory_budget = 0.0

    def fn(x2, x3, x4, x5, x6, x7, x8):
        operator1(x2, x3.detach())
        x2.reshape((4, -1, 2))[:, -2].add_(2, alpha=-3)
        t1 = operator2(x4, x5, -0.5)
        t1.tensor_split(torch.tensor([1, 2]), -2)[0].mul_(3)
        t2 = operator3(x4, t1, -0.5)
        x6.as_strided((4, 3), (5, 1), 313).add_(-3.0)
        operator4([x2.narrow(2, 0, 1)[:, :1], x2.narrow(2, 0, 1)[:, -1:]])
        t3 = x5.abs()
        t4 = operator5(t3, x7, 2.0)
        t5 = x3[:, 14::3]
        t6 = x4[1:, x8, :]
        return t1, t2, t4, t5, t6

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        t1, t2, t4, t5, t6 = f(x2, x3, x4, x5, x6, x7, x8)
        backpropagate(t1, t2, t4, t6)
        grad1, x4.grad = x4.grad, None
        grad2, x5.grad = x5.grad, None
        seen1 = x2
        seen2 = x6
        seen3 = [x3, x4, x5, x7]
        return t1, t2, t4, t5, t6, grad1, grad2, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((1, 16, 1), 12, device, torch.int64)
    x4 = small_values((3, 3, 16), 89, device, torch.float16).requires_grad_()
    x6 = small_values((2, 16, 16), 28, device, torch.float16)
    out.append(run())
    x2 = small_values((1, 16, 1), 13, device, torch.int64)
    x4 = small_values((3, 3, 16), 90, device, torch.float16).requires_grad_()
    x6 = small_values((2, 16, 16), 29, device, torch.float16)
    out.append(run())
    return out
