import torch


def scenario(compile, device):
    def fn(x1):
        y = torch.ops.aten.max_pool2d_with_indices.default(x1, [1, 2], [1, 2], [0, 1], [1, 1], True)
        return y

    f = compile(fn, backend="inductor")
    out = []
    x1 = torch.tensor([[[[8.679313659667969]], [[11.872501373291016]]], [[[1.25]],
        [[-21.650197982788086]]], [[[0.009732544422149658]], [[8.723474502563477]]]], dtype=torch.float32, device=device).mul(2).clamp(-100, 100).abs().to(torch.uint8)
    out.append([f(x1), x1])
    return out
