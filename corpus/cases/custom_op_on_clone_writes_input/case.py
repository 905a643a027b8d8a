import torch


@torch.library.custom_op("case::double", mutates_args=["x"])
def double(x: torch.Tensor) -> None:
    x.mul_(2)


def scenario(compile, device):
    def fn(x):
        double(x)
        y = x.clone()
        double(y)
        return y + 1

    x = torch.arange(4.0, device=device)
    return compile(fn, backend="inductor")(x), x
