import torch

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [small_values(r.shape, 0, r.device, r.dtype) + 0.25 for r in results]
    torch.autograd.backward(results, grads)


class Custom1(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.view_as(v)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.flatten()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom3(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.flatten()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom4(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.detach()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


class Custom5(torch.autograd.Function):
    @staticmethod
    def forward(v, gain):
        return v.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.shape, ctx.gain = inputs[0].shape, inputs[1]

    @staticmethod
    def backward(ctx, grad):
        return grad.clamp(-1, 1).reshape(ctx.shape), None


def scenario(compile, device):
    x2 = small_values((2, 1031), 56, device, torch.float16).tile(2).chunk(2, -1)[-1]
    x3 = x2
    x4 = small_values((2, 2, 3, 4), 85, device, torch.float16).contiguous(memory_format=torch.channels_last).requires_grad_()
    x5 = (small_values((3,), 42, device, torch.int64) % 2)
    x6 = small_values((3, 1031), 62, device, torch.float16).requires_grad_()
    x7 = small_values((12, 1), 95, device, torch.bfloat16).requires_grad_()
    x8 = torch.tensor([4], device=device)

    def fn(x2, x3, x4, x5, x6, x7, x8):
        t1 = x3 + x2.sum()
        x3.logical_not_()
        t2 = x2 * 2.0
        t3 = Custom1.apply(x4, 0.5)
        t4 = torch.index_add(t2, -2, x5, x6)
        t5 = t4.permute((1, -2))
        t6 = x7.softmax(-2)
        t7 = Custom2.apply(x7, -1)
        parts = (t7 * 2).split(2, 0)
        t8 = torch.cat([part.reshape(part.shape[0], -1) for part in parts], -1) + 1
        t8[..., x8] = 3
        t9 = t6.t()
        t10 = Custom3.apply(t9, 0.5)
        t11 = Custom4.apply(t8, 2)
        t12 = Custom5.apply(t9, 2)
        torch._dynamo.graph_break()
        return t1, t3, t5, t6, t7, t8, t9, t10, t11, t12

    f = compile(fn, backend="inductor", options={"conv_1x1_as_mm": True, "post_grad_fusion_options": {"normalization_aten_pass": {}, "unbind_stack_aten_pass": {}, "split_cat_aten_pass": {}, "select_cat_aten_pass": {}, "move_view_after_cat_aten_pass": {}}})

    def run():
        t1, t3, t5, t6, t7, t8, t9, t10, t11, t12 = f(x2, x3, x4, x5, x6, x7, x8)
        backpropagate(t3, t5, t6, t7, t8, t9, t10, t11, t12)
        grad1, x4.grad = x4.grad, None
        grad2, x6.grad = x6.grad, None
        grad3, x7.grad = x7.grad, None
        seen1 = x2
        seen2 = [x3, x4, x6, x7]
        return t1, t3, t5, t6, t7, t8, t9, t10, t11, t12, grad1, grad2, grad3, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((2, 1031), 57, device, torch.float16).tile(2).chunk(2, -1)[-1]
    x3 = x2
    x4 = small_values((2, 2, 3, 4), 86, device, torch.float16).contiguous(memory_format=torch.channels_last).requires_grad_()
    x7 = small_values((12, 1), 96, device, torch.bfloat16).requires_grad_()
    out.append(run())
    return out
