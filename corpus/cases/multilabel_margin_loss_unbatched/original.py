import torch


def scenario(compile, device):
    def fn(x1, x2):
        y = torch.ops.aten.multilabel_margin_loss_forward.default(x1, x2, 0)
        return y

    f = compile(fn, backend="inductor")
    out = []
    x1 = torch.tensor([-0.125, -0.5, -0.25, -0.375, 0.0, 0.5, 0.375, -0.625, 0.125, 0.25], dtype=torch.float32, device=device)
    x2 = torch.tensor([7, 6, 7, 0, 2, 5, 5, 1, 4, 7], dtype=torch.int64, device=device)
    out.append([f(x1, x2), x1, x2])
    return out
