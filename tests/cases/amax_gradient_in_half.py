"""The backward of `amax` compares a saved float16 maximum with products recomputed in float32."""
import torch


def scenario(compile, device):
    def fn(x, w, v):
        return ((x @ w).relu() * (x @ v).relu() + 1).amax()

    x = torch.linspace(1.1, 9, 15, device=device).view(5, 3).half()
    w, v = (x.t().div(k).requires_grad_() for k in (3, 7))
    compile(fn)(x, w, v).backward()
    return w.grad
