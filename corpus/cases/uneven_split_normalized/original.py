import torch
import torch.nn.functional as F

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    values = torch.randint(-8, 9, shape, generator=torch.Generator().manual_seed(seed))
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def scenario(compile, device):
    x2 = small_values((4, 9), 52, device, torch.int32)
    x3 = small_values((4, 9), 87, device, torch.int32)
    number1 = 2
    x4 = small_values((3, 9), 95, device, torch.int32)
    x5 = small_values((3, 9), 7, device, torch.bfloat16).movedim(0, -1).contiguous().movedim(-1, 0)
    number2 = -1

    def fn(x2, x3, number1, x4, x5, number2):
        torch.mul(x3, number1, out=x2)
        t1 = torch.cat([x2, x2, x3.flip(-2), x2, x2, x4, x3.flip(-2), x3, x2], -2)
        t2 = F.hardsigmoid(x5)
        t3 = x5 / (t2.abs() + 1)
        parts = t2.chunk(2, -1)
        t4 = torch.cat(parts[::-1], -1)
        x4.view((-1, 3))[3:number2] = -1
        t5 = torch.eye(3, 5, dtype=t2.dtype, device=t2.device)
        return t1, t2, t3, t4, t5

    f = compile(fn, backend="inductor", options={"force_shape_pad": True, "post_grad_fusion_options": {"normalization_aten_pass": {}, "split_cat_aten_pass": {}, "select_cat_aten_pass": {}, "move_view_after_cat_aten_pass": {}}})

    def run():
        t1, t2, t3, t4, t5 = f(x2, x3, number1, x4, x5, number2)
        seen1 = x2
        seen2 = x4
        seen3 = [x3, x5]
        return t1, t2, t3, t4, t5, seen1, seen2, seen3

    out = []
    with torch.inference_mode():
        out.append(run())
    x2 = small_values((4, 9), 53, device, torch.int32)
    number1 = 2 + 1
    x4 = small_values((3, 9), 95, device, torch.int32)
    x5 = small_values((3, 9), 8, device, torch.bfloat16).movedim(0, -1).contiguous().movedim(-1, 0)
    number2 = -1 - 1
    with torch.inference_mode():
        out.append(run())
    x2 = small_values((4, 9), 54, device, torch.int32)
    number1 = 2 - 1
    x4 = small_values((3, 9), 95, device, torch.int32)
    x5 = small_values((3, 9), 9, device, torch.bfloat16).movedim(0, -1).contiguous().movedim(-1, 0)
    number2 = -1 - 2
    with torch.inference_mode():
        out.append(run())
    return out
