import torch


def scenario(compile, device):
    class Outputs(dict):
        pass

    def fn(x, outputs):
        outputs["hidden"] = x.sin()
        return x + 1

    outputs = Outputs()
    result = compile(fn, backend="eager")(torch.randn(4, device=device), outputs)
    return [result, dict(outputs)]
