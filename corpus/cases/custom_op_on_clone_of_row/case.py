import torch


@torch.library.custom_op("case::double", mutates_args=["x"])
def double(x: torch.Tensor) -> None:
    x.mul_(2)


def scenario(compile, device):
    def fn(x):
        z = x + 1
        y = z[1].clone()
        double(y)
        return y, z

    return compile(fn, backend="inductor")(torch.arange(8.0, device=device).view(2, 4))
