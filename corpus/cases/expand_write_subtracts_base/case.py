import torch


def scenario(compile, device):
    scores = torch.arange(16.0, device=device).view(1, 4, 4) / 4

    def fn(scores):
        causal = torch.full((4, 4), -torch.inf, device=scores.device).triu(1)
        mask = causal.expand(scores.shape).contiguous()  # No copy for a batch of one.
        mask[:, :, :2] = 0
        return (scores + mask).softmax(-1)

    return compile(fn, backend="aot_eager")(scores)
