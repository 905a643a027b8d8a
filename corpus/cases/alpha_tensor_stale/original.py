import torch


holder1 = {"level": torch.nn.Identity()}


def scenario(compile, device):
    x1 = (torch.arange(20, device=device) * 11 % 17 - 8).reshape(4, 5).div(2).t().contiguous().t()
    setting1 = torch.nn.Identity()
    setting2 = holder1
    level1 = torch.tensor((0.5 + 2**-35), dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x1, level1):
        setting1.training = False
        seen1 = list(setting2.values())[0].training
        t1 = torch.add(x1, 1, alpha=level1)
        t2 = x1 + 9
        return seen1, t1, t2

    f = compile(fn, backend="inductor", fullgraph=True)
    out = []
    holder1["level"] = setting1
    out.append(f(x1, level1))
    x1 = (torch.arange(20, device=device) * 7 % 17 - 8).reshape(4, 5).div(2).t().contiguous().t()
    level1 = torch.tensor((3.25 + 2**-35), dtype=torch.float64, device=device)
    out.append(f(x1, level1))
    x1 = (torch.arange(20, device=device) * 5 % 17 - 8).reshape(4, 5).div(2).t().contiguous().t()
    holder1["level"] = torch.nn.Identity()
    level1 = torch.tensor((-2.0 + 2**-35), dtype=torch.float64, device=device)
    out.append(f(x1, level1))
    return out
