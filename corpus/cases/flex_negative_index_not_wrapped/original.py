import torch
from torch.nn.attention.flex_attention import create_block_mask
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 2}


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
    q1 = small_values((1, 2, 256, 16), 13, device, torch.float16).div(2).requires_grad_()
    key1 = small_values((1, 1, 256, 16), 23, device, torch.float16).div(2).repeat_interleave(2, 0)[1::2].requires_grad_()
    value1 = small_values((1, 1, 256, 16), 47, device, torch.float16).div(2).transpose(1, 2).contiguous().transpose(1, 2).requires_grad_()
    bias1 = small_values((256,), 48, device).div(4).repeat_interleave(2, -1)[..., ::2].requires_grad_()
    visible1 = small_values((1, 256), 67, device) > -2
    lengths1 = torch.tensor([256], device=device)

    def mask_mod1(b, h, row, col):
        return visible1[b, col] & (col < lengths1[b]) & (row >= col)

    mask1 = create_block_mask(mask_mod1, 1, 2, 256, 256, device=device, BLOCK_SIZE=(128, 256))

    def fn(q1, key1, value1, visible1, mask1):
        def score_mod1(score, b, h, row, col):
            score = score + bias1[(col - row)]
            score = score + (col.abs() + b * 32) / 255 * torch.exp2(-h - 1.0)
            return score + row / 255
        out1, more1 = flex_attention(q1, key1, value1, score_mod1, block_mask=mask1, enable_gqa=True, return_lse=True)
        lse1 = more1.clamp(min=-99)
        return out1, lse1

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        out1, lse1 = f(q1, key1, value1, visible1, mask1)
        backpropagate(out1.sum(), lse1.sum())
        grad1, q1.grad = q1.grad, None
        grad2, key1.grad = key1.grad, None
        grad3, value1.grad = value1.grad, None
        grad4, bias1.grad = bias1.grad, None
        return out1, lse1, grad1, grad2, grad3, grad4

    out = []
    out.append(run())
    out.append(run())
    out.append(run())
    return out
