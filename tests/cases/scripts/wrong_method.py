import torch

class Net(torch.nn.Module):
    @torch.compile(backend="eager")
    def forward(self, x):
        return x.relu()

Net()(torch.tensor([-1.0, 2.0]))
