"""NumPy code, as in tables of positions and masks. Dynamo traces it into torch's operators.

`{array}` is `t` as an array. The result comes back as a tensor on the device of `t`.
"""

from generators.builder import require
from generators.tensors.proposal import Proposal, hole
from generators.tensors.rules import EXACT, ROUNDS, Rules

_arrays = Rules("arrays", arithmetic=EXACT, portable=False, kinds="fi", ranks=(1, 4), jumps=True)


def _as_array(p: Proposal, tensor: object) -> str:
    require(p.t.dtype not in ("bfloat16", "uint8"))  # NumPy lacks one, and sums the other as uint64
    return f"{tensor}{'.detach()' * p.scene.differentiated}.cpu().numpy()"


@hole
def array(p: Proposal) -> str:
    return _as_array(p, p.t)


@hole
def other_array(p: Proposal) -> str:
    """Of the same shape and dtype."""
    return _as_array(p, p.drawn("same"))


@hole
def wide(p: Proposal) -> str:
    """The array, unless NumPy would compute with it in a narrow float, and round its own way."""
    require(p.t.dtype in ("float32", "float64", "int32", "int64") and p.t.count)
    return _as_array(p, p.t)


def _numpy(name: str, template: str, weight: float = 1.0, **fields: object) -> None:
    source = f"torch.from_numpy(np.array({template})).to({{t}}.device)"
    _arrays(f"numpy-{name}", source, weight, **fields)


_AXIS = "{, axis={dim}|, axis={dim}, keepdims=True|, {dims}|}"
_SCALAR = "{{number}|{number}|1.5|np.float64(0.5)|np.float32(2)|np.int64(3)|{other_array}}"
_TYPES = "np.{float32|float64|int32|int64|bool_}"
# The oracle cannot measure NumPy's rounding, so no later line may magnify it.
_ROUNDED = {"arithmetic": ROUNDS, "final": True}

_numpy("arithmetic", f"{{array}} {{+|-|*}} {_SCALAR}", 2)
_numpy("quotient", "{array} {//|%} {{number}|np.int64(-3)|1.5}", 1.5)
_numpy("divide", "{{array} / {2|4}|{array} ** 2|np.fmod({array}, {number})}")
_numpy("round", "np.{round|rint|floor|ceil|trunc|fix}({array})", kinds="f")
_numpy("digits", "np.round({array}, {1|-1})", 0.3, kinds="i")
_numpy("sign", "np.{sign|abs|negative}({array})", 0.5)
_numpy("signs", f"np.{{copysign|heaviside}}({{array}}, {_SCALAR})", 0.3, kinds="f")
_numpy("convert", f"{{array}}.astype({_TYPES})")
_numpy("choose", f"np.{{maximum|minimum|logical_xor}}({{array}}, {_SCALAR})")
_numpy("where", f"np.where({{array}} > {{low}}, {{{{array}}|{{high}}}}, {_SCALAR})")
_numpy("clip", "np.clip({array}, {{low}, {high}|None, {high}|{other_array}, 2})")
_numpy("reduce", f"np.{{sum|max|min|ptp|any|all}}({{array}}{_AXIS})", 2)
_numpy("position", "np.{argmax|argmin|count_nonzero}({array}{, axis={dim}|})")
_numpy("scan", "np.{cumsum({array}|diff({array}|diff({array}, n=2|sort({array}}{, axis={dim}|})")
_numpy("order", 'np.argsort({array}, axis={dim}, kind="stable")', 0.5)
_numpy("move", "np.{flip({array}|roll({array}, {offset}|repeat({array}, 2}{, axis={dim}|})", 1.5)
_numpy("tile", "np.{tile({array}, {2|(2, 1)|(1, 2, 1)})|rot90({array})}")
_numpy("triangle", "np.{triu|tril}({array}, {offset})", 0.5, ranks=(2, 4))
_numpy("join", "np.{concatenate|stack}([{array}, {other_array}]{, axis={dim}|})")
_numpy("stack", "np.{hstack|vstack|dstack|column_stack}([{array}, {other_array}])", 0.5)
_numpy("split", "np.array_split({array}, {2|3|[1, 2]}, axis={dim})[{0|1|-1}]", 0.5)
_numpy("shape", "{array}{.T|.swapaxes({dim}, 0)|.ravel()|.transpose({order})|.flatten()[:, None]}")
_numpy("subscript", "{array}[{before}{{span}|{position}|[0, -1, 0]|None}]")
_numpy("reversed", "{array}[{before}{|{position}}:{|{position}}:{-1|-1|-2}]")
_numpy("take", "np.take({array}, {[0, -1]|[[0], [-1]]|0}{, axis={dim}|})", 0.5)
_numpy("diagonal", "np.{diagonal({array}, {offset})|trace({array}, {offset})|diag({array})}", 0.5)
_numpy("product", "np.{dot|inner|tensordot}({array}, {other_array}{|.T})", ranks=(1, 3))
_numpy("outer", "np.outer({array}, {other_array})", 0.3, ranks=(1, 1))
_numpy("grid", 'np.meshgrid({array}, np.arange(3){|, indexing="ij"})[{0|1}]', 0.5, ranks=(1, 1))
_numpy("like", f"np.full_like({{array}}, {{2|2.5}}{{|, dtype={_TYPES}}}) + {{array}}", 0.5)
_numpy("range", "np.arange({{size}|{size} / 2|1, {size} + 1, 0.5|{size}, 0, -1}) * {array}.max()")
_numpy("search", 'np.searchsorted(np.arange(-2, 3), {array}{|, side="right"})', 0.5)
_numpy("moments", f"np.{{mean|var|std|median}}({{wide}}{_AXIS})", 1.5, **_ROUNDED)
_numpy("function", "np.{sin|cos|tanh|arctan|radians}({wide})", **_ROUNDED)
_numpy("spaced", "np.linspace({low}, {high}, {size}) * {wide}.max()", **_ROUNDED)
