import torch


@torch.library.custom_op("case::bump", mutates_args=["v"])
def bump(v: torch.Tensor) -> None:
    v.add_(100)


def scenario(compile, device):
    def fn(x):
        z = torch.complex(x, -x)
        bump(torch.view_as_real(z)[1])
        return z

    return compile(fn, backend="aot_eager")(torch.arange(6.0, device=device))
