import torch
from torch.nn.attention.flex_attention import and_masks
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 0}


def small_values(shape, seed, device, dtype=torch.float32):
    """Multiples of 1/2 from -4 to 4, or integers from -8 to 8."""
    generator = torch.Generator().manual_seed(seed)
    values = torch.randint(-8, 9, shape, generator=generator, device="cpu")
    return (values / 2 if dtype.is_floating_point else values).to(device, dtype)


def backpropagate(*results, run=torch.autograd.backward, kind=torch.clone, **options):
    results = [result for result in results if getattr(result, "requires_grad", False)]
    grads = [kind(small_values(r.shape, 0, r.device, r.dtype) + 0.25) for r in results]
    if results:
        run(results, grads, **options)
    return grads


def scenario(compile, device):
    q1 = small_values((3, 8, 1, 16), 61, device).div(2).contiguous(memory_format=torch.channels_last).requires_grad_()
    key1 = small_values((1, 2, 1, 16), 95, device).div(2).transpose(1, 2).contiguous().transpose(1, 2).requires_grad_()
    value1 = small_values((1, 2, 1, 32), 31, device).div(2).transpose(1, 2).contiguous().transpose(1, 2).requires_grad_()
    ids1 = small_values((1,), 27, device, torch.int64)
    bias1 = small_values((8, 17), 96, device).div(4).requires_grad_()
    bias2 = small_values((3, 8), 85, device).div(4)
    k1 = 1
    lengths1 = torch.tensor([0, 0, 0], device=device)
    lengths2 = torch.tensor([1, 0, 0], device=device)

    def mask_mod1(b, h, row, col):
        return (row + k1 >= col)

    def mask_mod2(b, h, row, col):
        return (col < lengths1[b])

    def mask_mod3(b, h, row, col):
        return (col < lengths2[b])

    mask1 = create_block_mask(and_masks(mask_mod1, mask_mod2, mask_mod3), 3, None, 1, 1, device=device)
    x2 = small_values((2, 3, 3, 8), 39, device).contiguous(memory_format=torch.channels_last)
    x3 = small_values((2, 3, 3, 2), 93, device).movedim(0, -1).contiguous().movedim(-1, 0)
    x4 = small_values((2, 3, 3, 0), 33, device, torch.float16).mT.contiguous().mT
    x5 = small_values((3, 8, 5), 80, device)
    x6 = small_values((3, 8, 1), 79, device)

    def fn(q1, key1, value1, k1, mask1, x2, x3, x4, x5, x6):
        def score_mod1(score, b, h, row, col):
            score = score + bias1[h, ids1[(row + col)] + 8]
            return score + bias2[b][h]
        out1 = flex_attention(q1, key1, value1, score_mod1, block_mask=mask1, enable_gqa=True)
        t1 = x2.tanh()
        t2 = x2.mean((-4, 3), keepdim=True)
        t3 = t1.erf()
        t4 = torch.cat([t3, x3, x4], 3)
        t5 = x5.dist(x6, 2)
        t6 = t4.mT
        return out1, t1, t2, t5, t6

    f = compile(fn, backend="inductor", fullgraph=True, dynamic=True)

    def run():
        out1, t1, t2, t5, t6 = f(q1, key1, value1, k1, mask1, x2, x3, x4, x5, x6)
        backpropagate(out1.sum())
        seen1 = [leaf.grad.clone() for leaf in [q1] if leaf.grad is not None]
        seen2 = [leaf.grad.clone() for leaf in [key1] if leaf.grad is not None]
        seen3 = [leaf.grad.clone() for leaf in [value1] if leaf.grad is not None]
        seen4 = [leaf.grad.clone() for leaf in [bias1] if leaf.grad is not None]
        return out1, seen1, seen2, seen3, seen4, t1, t2, t5, t6

    out = []
    out.append(run())
    k1 = 0
    mask1 = create_block_mask(and_masks(mask_mod1, mask_mod2, mask_mod3), 3, None, 1, 1, device=device)
    x2 = small_values((2, 3, 3, 8), 40, device).contiguous(memory_format=torch.channels_last)
    x5 = small_values((3, 8, 5), 81, device)
    out.append(run())
    return out
