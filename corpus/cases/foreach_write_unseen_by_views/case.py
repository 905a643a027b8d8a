import torch


def scenario(compile, device):
    def fn(weight, decay):
        fast = weight.clone()
        tied = fast.t()
        torch._foreach_mul_([fast], [decay])
        return tied.sum()

    weight = torch.ones(2, 2, device=device, requires_grad=True)
    compile(fn)(weight, torch.full((2, 2), 0.5, device=device)).backward()
    return weight.grad
