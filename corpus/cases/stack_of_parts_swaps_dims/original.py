import torch

FUZZ = {"exact": True, "winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((5, 5, 5), 91, device)

    def fn(x2):
        t1 = x2.permute((2, 0, 1))
        parts = t1.split(1, 2)
        t2, t3 = torch.stack(parts, 0), parts[0] + 1
        return t2, t3

    f = compile(fn, backend="inductor", options={"aggressive_fusion": True, "score_fusion_memory_threshold": 0, "pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_stack_to_cats_pass": {}}})

    def run():
        t2, t3 = f(x2)
        seen1 = [x2]
        return t2, t3, seen1

    out = []
    out.append(run())
    return out
