import torch

FUZZ = {"route": "warm-cache"}
TWIN = False


@torch.library.custom_op("case::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return x * 3


triple.register_fake(torch.empty_like)
triple.register_autograd(lambda ctx, grad: grad * (2 if TWIN else 3))


def scenario(compile, device):
    x = torch.ones(2, device=device, requires_grad=True)
    compile(lambda x: triple(x))(x).sum().backward()
    return x.grad
