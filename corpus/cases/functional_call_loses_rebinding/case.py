import torch


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(2))

    def forward(self, x):
        self.total = self.total + x
        return self.total


def scenario(compile, device):
    layer = Counter().to(device)
    f = compile(lambda x: torch.func.functional_call(layer, {}, (x,)), backend="eager")
    return [f(torch.ones(2, device=device)) for _ in range(2)]
