import torch


def scenario(compile, device):
    x1 = (torch.arange(24, device=device) * 7 % 17 - 8).reshape(4, 6).div(2)
    k1 = 0.75
    k2 = 2.5

    def fn(x1, k1, k2):
        s1 = int(k1)
        t1 = (abs(s1) + 1) ** x1.tanh()
        t2 = (abs(s1) + 1) ** x1.tanh()
        s2 = k2 * 0
        t3 = x1.clone().mul_(s2).add_(s2)
        t4 = x1 + 9
        return t1, t2, t3, t4

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    out.append(f(x1, k1, k2))
    x1 = (torch.arange(35, device=device) * 7 % 17 - 8).reshape(5, 7).div(2)
    k1 = 2.5
    k2 = 3e30
    out.append(f(x1, k1, k2))
    return out
