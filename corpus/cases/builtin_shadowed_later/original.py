import collections

import torch

FUZZ = {"exact": True}


def peek2(x1):
    return x1 * pow(2, 2)


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(4, 6).div(2)

    class Net1(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.full((), 2.0, device=device), requires_grad=False)
            self.register_buffer("bias", torch.ones((), device=device))
            self.act = torch.nn.ReLU()
            self.layers = torch.nn.Sequential(torch.nn.ReLU())

        def forward(self, v):
            for layer in self.layers:
                v = layer(v)
            return v

    net1 = Net1()

    def peek1(x1):
        return net1(x1)

    def fn(x1):
        seen1 = torch.utils._pytree.tree_map(lambda v: (v, 1), collections.deque([x1, 2]))
        try:
            torch._dynamo.graph_break()
        finally:
            pass
        seen2 = peek1(x1)
        seen3 = peek2(x1)
        t1 = x1 + 9
        return seen1, seen2, seen3, t1

    f = compile(fn, backend="inductor")
    out = []
    out.append(f(x1))
    net1.layers.insert(0, torch.nn.Hardtanh())
    globals()["pow"] = lambda *args: 5
    out.append(f(x1))
    globals().pop("pow", None)
    out.append(f(x1))
    return out
