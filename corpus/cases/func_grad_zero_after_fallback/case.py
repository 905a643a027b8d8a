import torch


def scenario(compile, device):
    def fn(logits, label):
        return torch.func.grad(lambda v: -v.log_softmax(0)[label])(logits)

    return compile(fn, backend="aot_eager")(torch.arange(3.0, device=device), torch.tensor(1))
