import torch

FUZZ = {"exact": True, "winner": 5}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((3, 8), 8, device)

    def fn(x2):
        t1 = torch.full(x2.shape, 2.5, dtype=torch.int32, device=x2.device).cumsum(0)
        parts = (t1 * 2).split(4, -1)
        t2 = torch.cat([part.relu() for part in parts], -1)
        return t2

    f = compile(fn, backend="inductor", options={"pre_grad_fusion_options": {"normalization_pass": {}, "remove_split_with_size_one_pass": {}, "merge_getitem_cat_pass": {}, "merge_splits_pass": {}, "mutate_cat_pass": {}, "split_cat_pass": {}, "unbind_stack_pass": {}, "split_cat_to_slices_pass": {}, "unbind_cat_to_view_pass": {}, "split_stack_to_cats_pass": {}, "unbind_stack_to_slices_pass": {}, "move_reshape_out_of_split_stack_pass": {}}, "post_grad_fusion_options": {"normalization_aten_pass": {}, "move_view_after_cat_aten_pass": {}}})

    def run():
        t2 = f(x2)
        seen1 = [x2]
        return t2, seen1

    out = []
    out.append(run())
    return out
