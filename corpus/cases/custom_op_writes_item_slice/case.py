import torch


@torch.library.custom_op("case::double", mutates_args=["x"])
def double(x: torch.Tensor) -> None:
    x.mul_(2)


def scenario(compile, device):
    def fn(x, counts):
        double(x[: counts[0].item()])

    x = torch.arange(4.0, device=device)
    compile(fn, backend="inductor", fullgraph=True)(x, torch.tensor([2, 2], device=device))
    return x
