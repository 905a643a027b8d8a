import torch


def scenario(compile, device):
    def router(x, w):
        with torch.autocast(device, enabled=False):
            return x @ w

    x = torch.full((4, 8), 300.0, device=device)
    w = torch.ones(8, 3, device=device, requires_grad=True)
    with torch.autocast(device, dtype=torch.float16):
        logits = compile(router)(x, w)
    (logits.sum() * 1024).backward()
    return w.grad
