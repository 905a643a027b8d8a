import torch

FUZZ = {"blame": "guards.aliasing holder.global-variable shared.object"}


def scenario(compile, device):
    global SETTING
    x = torch.ones(2, device=device)
    setting = type("Tally", (), {"n": 1})()

    def fn(x, setting):
        setting.n = 9
        t = x + 9
        return SETTING.n

    f = compile(fn, backend="eager")
    out = []
    SETTING = setting
    f(x, setting)
    SETTING = type("Tally", (), {"n": 1})()
    out.append(f(x, setting))
    return out
