import torch
from torch.nn.attention.flex_attention import create_block_mask, flex_attention


def values(*shape, seed, device):
    generator = torch.Generator().manual_seed(seed)
    return (torch.randint(-8, 9, shape, generator=generator) / 4).to(device)


def scenario(compile, device):
    lengths = torch.tensor([128, 40], device=device)

    def padding(b, h, row, col):
        return col < lengths[b]

    mask = create_block_mask(padding, 2, 2, 128, 128, device=device)[:, :1]
    mask.mask_mod = padding
    q, k, v = (values(2, 1, 128, 16, seed=n, device=device) for n in range(3))
    return compile(flex_attention)(q, k, v, block_mask=mask)
