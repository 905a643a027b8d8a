import torch

FUZZ = {"route": "export"}


def scenario(compile, device):
    def fn(q, k):
        with torch.autocast("cpu", torch.bfloat16):
            return torch.einsum("id,jd->ij", q, k)

    return compile(fn)(torch.ones(2, 3, device="cpu"), torch.ones(2, 3, device="cpu"))
