import torch
import torch.nn.functional as F


def scenario(compile, device):
    x = torch.ones(2, device=device)
    level = torch.tensor(0)
    torch._dynamo.config.capture_scalar_outputs = True

    def fn(x, level):
        t = F.pad(x, (1, -1), value=level)

    compile(fn, backend="aot_eager")(x, level)
