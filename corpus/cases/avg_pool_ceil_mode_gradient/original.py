import torch
import torch.nn.functional as F

FUZZ = {"winner": 5}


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
    def forward(ctx, v, w):
        ctx.mark_dirty(v.mul_(-1).add_(w))
        return v

    @staticmethod
    def backward(ctx, grad):
        return -grad, None


@torch.library.custom_op("case::operator1", mutates_args=["v"])
def operator1(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


class Custom2(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        ctx.mark_dirty(v.mul_(-1).add_(w))
        return v

    @staticmethod
    def backward(ctx, grad):
        return -grad, None


class Custom3(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        ctx.mark_dirty(v.mul_(2).add_(w))
        return v

    @staticmethod
    def backward(ctx, grad):
        return grad * 3, grad


@torch.library.custom_op("case::operator2", mutates_args=["v"])
def operator2(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


@torch.library.custom_op("case::operator3", mutates_args=["v"])
def operator3(v: torch.Tensor, w: torch.Tensor) -> None:
    v.mul_(2).add_(w)


class Custom4(torch.autograd.Function):
    @staticmethod
    def forward(ctx, v, w):
        ctx.mark_dirty(v.mul_(2).add_(w))
        return v

    @staticmethod
    def backward(ctx, grad):
        return grad * 3, None


def scenario(compile, device):
    x2 = small_values((17, 4), 69, device, torch.bfloat16).requires_grad_()
    x3 = small_values((17, 4), 48, device, torch.bfloat16).requires_grad_()
    x4 = small_values((5, 6), 94, device)
    x5 = small_values((5, 6), 84, device)
    x6 = small_values((17, 1), 22, device, torch.bfloat16).tile(2).chunk(2, -1)[-1]
    x7 = small_values((6, 6, 17), 81, device).requires_grad_()
    x8 = small_values((4, 17, 6), 28, device).requires_grad_()
    x9 = small_values((1, 17, 24), 67, device).requires_grad_()

    def fn(x2, x3, x4, x5, x6, x7, x8, x9):
        t1 = x2 * 2
        Custom1.apply(t1, x3)
        operator1(x4, x5.detach())
        t2 = t1 * 2
        Custom2.apply(t2, x3)
        t3, t4 = x3.split([3, 1], 1)
        t5 = t4 * 2
        Custom3.apply(t5[:1], x6[:1])
        t6 = F.avg_pool2d(x7, (3, 2), stride=(2, 2), padding=1, ceil_mode=True)
        t7 = x7[:-2]
        t8 = F.lp_pool2d((t7.abs() + 0.5), 1, 2, ceil_mode=True)
        parts = torch.split((x8 * 2), [3, 1], 0)
        t9 = torch.cat([*parts[0].split(1, 0), *parts[1:]], -1) + 1
        operator2(x5, x4.detach())
        operator3(x5, x4.detach())
        t10 = t9 * 2
        Custom4.apply(t10, x9)
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10

    f = compile(fn, backend="inductor", options={"allow_buffer_reuse": False, "inplace_buffers": False, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_getitem_cat_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_stack_to_slices_pass": {}, "move_reshape_out_of_split_stack_pass": {}}, "post_grad_fusion_options": {"normalization_aten_pass": {}, "select_cat_aten_pass": {}, "move_view_after_cat_aten_pass": {}}})

    def run():
        t1, t2, t3, t4, t5, t6, t7, t8, t9, t10 = f(x2, x3, x4, x5, x6, x7, x8, x9)
        backpropagate(t1, t2, t3, t4, t5, t6, t7, t8, t9, t10)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        grad3, x7.grad = x7.grad, None
        grad4, x8.grad = x8.grad, None
        grad5, x9.grad = x9.grad, None
        seen1 = x4
        seen2 = x5
        seen3 = [x2, x3, x6, x7, x8, x9]
        return t1, t2, t3, t4, t5, t6, t7, t8, t9, t10, grad1, grad2, grad3, grad4, grad5, seen1, seen2, seen3

    out = []
    out.append(run())
    x2 = small_values((17, 4), 70, device, torch.bfloat16).requires_grad_()
    x4 = small_values((5, 6), 95, device)
    x5 = small_values((5, 6), 84, device)
    x7 = small_values((6, 6, 17), 82, device).requires_grad_()
    x8 = small_values((4, 17, 6), 29, device).requires_grad_()
    out.append(run())
    x2 = small_values((17, 4), 71, device, torch.bfloat16).requires_grad_()
    x4 = small_values((5, 6), 96, device)
    x5 = small_values((5, 6), 84, device)
    x7 = small_values((6, 6, 17), 83, device).requires_grad_()
    x8 = small_values((4, 17, 6), 30, device).requires_grad_()
    out.append(run())
    return out
