import torch


@torch.library.custom_op("case::bump", mutates_args=["v"])
def bump(v: torch.Tensor) -> None:
    v.add_(100)


def scenario(compile, device):
    def fn(x):
        bump(x[:2])

    buffer = torch.arange(12.0, device=device)
    compile(fn, backend="aot_eager")(buffer[4:])
    return buffer
