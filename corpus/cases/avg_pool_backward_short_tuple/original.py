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


def scenario(compile, device):
    x2 = small_values((8, 7), 83, device).requires_grad_()
    x3 = small_values((7, 12), 58, device)
    x4 = small_values((2, 28, 1), 19, device).requires_grad_()
    x5 = small_values((16,), 42, device).requires_grad_()

    def fn(x2, x3, x4, x5):
        t1 = x2.flatten()
        parts = x3.chunk(2, -1)
        t2 = torch.stack([*parts, parts[0]], -1) + 1
        t3 = t2.mT
        t4 = (t3 * 1.25).clamp(-64, 64).to(torch.float8_e4m3fn).to(t3.dtype)
        with torch.no_grad():
            t1.reshape((-1, 28, 1)).add_(x4)
        t5 = F.avg_pool2d(x4, (3, 2), stride=2, padding=(1,), divisor_override=2)
        with torch.no_grad():
            t5.transpose(0, -2).mul_(1.5)
        t6 = F.lp_pool2d((t2.abs() + 0.5), 1, 2, 1, ceil_mode=False)
        t7 = (t2 * 1.25).clamp(-64, 64).to(torch.float8_e4m3fn).to(t2.dtype)
        with torch.no_grad():
            t1[8:54:3].add_(x5)
        return t2, t3, t4, t5, t6, t7

    f = compile(fn, backend="inductor", options={"pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "unbind_stack_pass": {}, "merge_stack_tahn_unbind_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "split_stack_to_cats_pass": {}}, "post_grad_fusion_options": {"normalization_aten_pass": {}, "unbind_stack_aten_pass": {}, "split_cat_aten_pass": {}, "select_cat_aten_pass": {}, "move_view_after_cat_aten_pass": {}}})

    def run():
        t2, t3, t4, t5, t6, t7 = f(x2, x3, x4, x5)
        backpropagate(t5, x2)
        grad1, x2.grad = x2.grad, None
        grad2, x4.grad = x4.grad, None
        grad3, x5.grad = x5.grad, None
        seen1 = x2
        seen2 = [x3, x4, x5]
        return t2, t3, t4, t5, t6, t7, grad1, grad2, grad3, seen1, seen2

    out = []
    out.append(run())
    x2 = small_values((8, 7), 84, device).requires_grad_()
    x3 = small_values((7, 12), 59, device)
    out.append(run())
    return out
