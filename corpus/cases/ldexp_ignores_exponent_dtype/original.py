import torch


def scenario(compile, device):
    def fn(x1, x2):
        y = torch.ops.aten.ldexp.Tensor(x1, x2)
        return y

    f = compile(fn, backend="inductor")
    out = []
    x1 = torch.tensor([[1.0, 2.5, 0.5, -2.5, -3.5], [-3.5, 3.5, 1.0, 0.0, -2.0], [3.5, 2.0, 4.0,
        1.0, -1.5], [2.0, -1.0, -1.0, -0.5, 0.5]], dtype=torch.float64, device=device).mul(2).clamp(-100, 100).to(torch.int8)
    x2 = torch.tensor(2.0, dtype=torch.float64, device=device).to(torch.float16)
    out.append([f(x1, x2), x1, x2])
    return out
