import torch
import torch.nn.functional as F


def scenario(compile, device):
    def fn(ids, table):
        return F.embedding(ids, table) * 0.5

    table = torch.empty(2**19 + 8, 4096, dtype=torch.int8, device=device)
    table[-8:] = 3  # the only rows that are read
    ids = torch.tensor([2**19 + 1, 2**19 + 5], dtype=torch.int32, device=device)
    return compile(fn)(ids, table)
