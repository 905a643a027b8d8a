import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(tokens, table):
        return F.embedding(tokens, table, padding_idx=0).sin().sum()

    table = torch.randn(6, 4, device=device, requires_grad=True)
    compile(fn)(torch.tensor([[1, 0, 3], [5, 2, 0]], device=device), table).backward()
    return table.grad
