"""A weight that a tensor subclass keeps as integers and a scale, as quantized models have.

Past Dynamo it is two inputs, which moves every input after it.
"""

from generators.tensors.model import Given, Role, fixed
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, Rules
from generators.tensors.scene import sample

_PACKED = """\
class NAME(torch.Tensor):
    @staticmethod
    def __new__(cls, codes, scale):
        like = dict(dtype=scale.dtype, device=scale.device)
        return torch.Tensor._make_wrapper_subclass(cls, codes.shape, codes.stride(), **like)

    def __init__(self, codes, scale):
        self.codes, self.scale = codes, scale

    def __repr__(self):
        return "packed"

    def __tensor_flatten__(self):
        return ["codes", "scale"], None

    @staticmethod
    def __tensor_unflatten__(parts, context, size, stride):
        return NAME(parts["codes"], parts["scale"])

    @classmethod
    def __torch_dispatch__(cls, func, types, args, kwargs):
        if func.is_view:
            return cls(func(args[0].codes, *args[1:], **kwargs), args[0].scale)
        return func(*[a.codes * a.scale if isinstance(a, cls) else a for a in args], **kwargs)"""


@Rules("blocks", arithmetic=EXACT, portable=False, most=16, ranks=(1, 3)).rule(3)
def packed_weight(p: Proposal) -> str:
    codes = sample((p.pick(3, 4), fixed(p.t.shape[-1])), "int8", p.between(1, 99), 0)
    scale = f"torch.tensor(0.25, dtype=torch.{p.t.dtype}, device=device)"
    source = f"{p.define('Packed', _PACKED)}({codes}, {scale})"
    if p.chance(0.6):
        source = f"nn.Parameter({source}, requires_grad=False)"
    name = p.scene.name("packed")
    p.scene.graph.declare(Given(name, Role.UNMEASURED, (source,)))
    return f"F.linear({{t}}, {name})"
