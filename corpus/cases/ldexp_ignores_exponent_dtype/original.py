import torch


def scenario(compile, device):
    def fn(x1, x2):
        y = torch.ops.aten.ldexp.Tensor(x1, x2)
        return y

    f = compile(fn, backend="inductor")
    out = []
    x1 = torch.tensor([[3.5, 5.0, 3.0, 0.0, -1.0]], dtype=torch.float32, device=device)
    x2 = torch.tensor([0, 1, 2, 0, 1], dtype=torch.int64, device=device).to(torch.float64)
    out.append([f(x1, x2), x1, x2])
    return out
