"""Converting a module's parameter dtype in place goes unnoticed."""
import torch

torch._dynamo.config.use_recursive_dict_tags_for_guards = True  # the default up to 2.11


class Scale(torch.nn.Module):
    def __init__(self, device):
        super().__init__()
        self.w = torch.nn.Parameter(torch.ones(3, device=device))

    def forward(self, t):
        return t.to(self.w.dtype) + (1 if self.w.dtype == torch.float32 else 2)


def scenario(compile, device):
    net = Scale(device)
    f = compile(net, backend="eager", fullgraph=True)
    x = torch.arange(3.0, device=device)
    out = [f(x), f(x), f(x)]
    net.double()
    return out + [f(x)]
