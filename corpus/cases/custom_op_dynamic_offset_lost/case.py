import torch


@torch.library.custom_op("case::bump", mutates_args=["v"])
def bump(v: torch.Tensor) -> None:
    v.add_(100)


def scenario(compile, device):
    def fn(x):
        bump(x[:, -1])

    x = torch.arange(12.0, device=device).reshape(3, 4)
    compile(fn, backend="inductor", dynamic=True)(x)
    return x
