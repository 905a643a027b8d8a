import torch

FUZZ = {"winner": 4}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    x2 = small_values((3, 12), 89, device, torch.float16).requires_grad_()
    x3 = small_values((1, 6, 2), 8, device, torch.float16).requires_grad_()
    torch._dynamo.config.compiled_autograd = True
    backward1 = compile(torch.autograd.backward, backend="inductor")

    def fn(x2, x3):
        t1, t2 = x2.split([2, 1], -2)
        t3 = (t2.abs() + 1).sqrt()
        t4 = t2[..., 10]
        parts = torch.split((t1 * 2), [6, 6], -1)
        t5 = torch.stack(parts, -1)
        torch._foreach_mul_([t5.tensor_split(2, 0)[0]], [x3])
        return t3, t4, t5

    f = compile(fn, backend="inductor", fullgraph=True, options={"emulate_precision_casts": True, "pre_grad_fusion_options": {"normalization_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "split_stack_to_cats_pass": {}, "move_reshape_out_of_split_stack_pass": {}}})

    def run():
        t3, t4, t5 = f(x2, x3)
        backpropagate(t3, t4, t5, run=backward1)
        grad1, x2.grad = x2.grad, None
        grad2, x3.grad = x3.grad, None
        seen1 = [x2, x3]
        return t3, t4, t5, grad1, grad2, seen1

    out = []
    out.append(run())
    return out
