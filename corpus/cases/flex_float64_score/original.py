import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import flex_attention

FUZZ = {"winner": 1}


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
    x1 = (torch.arange(16, device=device) * 5 % 17 - 8).reshape(2, 8).div(2)
    level1 = torch.tensor((1.0 + 2**-35), dtype=torch.float64, device=device)
    torch._dynamo.config.capture_scalar_outputs = True
    q1 = small_values((2, 2, 2, 64), 89, device, torch.float16).div(2).requires_grad_()
    kv1 = small_values((2, 2, 256, 96), 95, device, torch.float16).div(2)

    def fn(x1, level1, q1, kv1):
        s1 = level1.item()
        t1 = x1.double()
        t2 = F.leaky_relu(t1, s1)
        bias1 = t2.flatten().sin()
        gain1 = torch.full((), s1 / 8, device=device)
        def score_mod1(score, b, h, row, col):
            score = score + ((col - 1) // 4) / 64
            score = score + bias1[(row + col) % bias1.shape[0]]
            return score * gain1
        out1 = flex_attention(q1, kv1[..., :64], kv1[..., 64:], score_mod1)
        return out1

    f = compile(fn, backend="inductor", fullgraph=True)

    def run():
        out1 = f(x1, level1, q1, kv1)
        backpropagate(out1.transpose(0, -1))
        grad1, q1.grad = q1.grad, None
        return out1, grad1

    out = []
    out.append(run())
    x1 = (torch.arange(27, device=device) * 7 % 17 - 8).reshape(3, 9).div(2)
    level1 = torch.tensor((-2.0 + 2**-35), dtype=torch.float64, device=device)
    out.append(run())
    x1 = (torch.arange(16, device=device) * 3 % 17 - 8).reshape(2, 8).div(2)
    level1 = torch.tensor((0.5 + 2**-35), dtype=torch.float64, device=device)
    out.append(run())
    return out
