import torch


@torch.library.custom_op("case::accumulate", mutates_args=["total"])
def accumulate(total: torch.Tensor, step: torch.Tensor) -> None:
    total.add_(step)


def scenario(compile, device):
    def fn(x):
        step = x * 2
        accumulate(x, step)
        return step + 1

    return compile(fn, backend="inductor")(torch.arange(4.0, device=device))
