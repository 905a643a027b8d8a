import torch

FUZZ = {"route": "warm-cache"}
TWIN = False


class Quantized(torch.Tensor):
    @staticmethod
    def __new__(cls, codes):
        return torch.Tensor._make_wrapper_subclass(cls, codes.shape, device=codes.device)

    def __init__(self, codes):
        self.codes = codes

    def __repr__(self):
        return "quantized"

    def __tensor_flatten__(self):
        return ["codes"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return Quantized(parts["codes"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        if func.is_view:
            return cls(func(args[0].codes, *args[1:], **kwargs))
        step = 0.25 if TWIN else 0.5
        return func(*[a.codes * step if isinstance(a, cls) else a for a in args], **kwargs)


def scenario(compile, device):
    weight = Quantized(torch.ones(2, dtype=torch.int8, device=device))
    return compile(lambda x, w: x * w)(torch.ones(2, device=device), weight)
