import torch


def scenario(compile, device):
    x1 = (torch.arange(126, device=device) * 11 % 17 - 8).reshape(2, 63).div(2)

    class Holder1:
        level = {1: 2, 3: 4}

    class holder1(Holder1):
        pass

    given1 = holder1
    x2 = (torch.arange(126, device=device) * 7 % 17 - 8).reshape(2, 63).div(2).to(torch.bfloat16)

    def fn(x1, given1, x2):
        seen1 = given1.level.get(3)
        t1 = (x2.abs() + 1).sqrt()
        t2 = (t1.abs() + 1).sqrt()
        t3 = t2.cos()
        t4 = t3.abs().log1p()
        t5 = x1 + 9
        return seen1, t1, t2, t3, t4, t5

    f = compile(fn, backend="eager")
    out = []
    out.append(f(x1, given1, x2))
    x1 = (torch.arange(126, device=device) * 5 % 17 - 8).reshape(2, 63).div(2)
    x2 = (torch.arange(126, device=device) * 11 % 17 - 8).reshape(2, 63).div(2).to(torch.bfloat16)
    out.append(f(x1, given1, x2))
    x1 = (torch.arange(126, device=device) * 7 % 17 - 8).reshape(2, 63).div(2)
    Holder1.level = {1: 2, 5: 4}
    x2 = (torch.arange(126, device=device) * 7 % 17 - 8).reshape(2, 63).div(2).to(torch.bfloat16)
    out.append(f(x1, given1, x2))
    return out
