import contextlib

import torch

FUZZ = {"exact": True}


def scenario(compile, device):
    x1 = (torch.arange(15, device=device) * 3 % 17 - 8).reshape(3, 5).div(2).t().contiguous().t()

    def factor1(matrix):
        with torch.autocast(device, dtype=torch.float16):
            return torch.linalg.cholesky(matrix)

    factor1 = compile(factor1, backend="eager")

    class Net1(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.full((), 2.0, device=device), requires_grad=False)
            self.register_buffer("bias", torch.ones((), device=device))
            self.act = torch.nn.ReLU()
            self.layers = torch.nn.Sequential(torch.nn.ReLU())

        def forward(self, v):
            return v if self.bias is None else v + self.bias

    net1 = Net1()

    def fn(x1):
        t1 = x1 + 1
        seen2 = net1(x1)
        t2 = sum(g(t1) for g in [lambda v: v * i for i in range(1, 4)])
        t3 = x1 + 9
        return seen2, t2, t3

    f = compile(fn, backend="eager")

    def run():
        seen2, t2, t3 = f(x1)
        with contextlib.suppress(torch.linalg.LinAlgError):
            factor1(-torch.eye(2))
        seen1 = torch.get_autocast_dtype(device)
        return seen1, seen2, t2, t3

    out = []
    out.append(run())
    out.append(run())
    net1.bias = None
    out.append(run())
    return out
