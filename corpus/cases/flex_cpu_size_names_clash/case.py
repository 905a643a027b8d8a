import torch
from torch.nn.attention.flex_attention import flex_attention


def scenario(compile, device):
    def fn(q, k, v, bias):  # torch names the size of `bias` s23, from the argument's name
        return flex_attention(q, k, v, lambda score, b, h, row, col: score + bias[col])

    q, k, v = (torch.full((1, 1, 8, 16), n / 4, device=device) for n in range(3))
    bias = torch.zeros(12, device=device)
    torch._dynamo.maybe_mark_dynamic(bias, 0)
    return compile(fn)(q, k, v, bias)
