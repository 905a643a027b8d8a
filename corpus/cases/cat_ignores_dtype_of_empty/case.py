import torch


def scenario(compile, device):
    def fn(history, a, b):
        return torch.cat([history, a, b]) * 300

    a = torch.full((2,), 300.0, dtype=torch.float16, device=device)
    return compile(fn)(torch.tensor([], device=device), a, a + 1)
