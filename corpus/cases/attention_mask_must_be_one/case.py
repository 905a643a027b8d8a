import torch


def scenario(compile, device):
    def fn(q, k, v, mask):
        q, k, v = q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2)
        scores = q @ k.transpose(-2, -1) / 2.0
        padding = (mask == 0).view(2, 1, 1, 4).expand_as(scores)
        return scores.masked_fill(padding, scores.new_full((), -torch.inf)).softmax(-1) @ v

    x = torch.arange(128.0, device=device).view(2, 4, 2, 8)
    q, k, v = x.sin().half(), x.cos().half(), (x / 16).half()
    mask = torch.tensor([[1, 2, 2, 0], [1, 1, 2, 3]], device=device)
    return compile(fn, backend="inductor")(q, k, v, mask)
