"""Operators that work element by element: arithmetic, comparisons, casts and activations."""

from generators.builder import require
from generators.tensors.model import RESULT
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, MOVES, ROUNDS, Rules

rounds = Rules("pointwise")
exact = rounds.but(arithmetic=EXACT, kinds="fi")
total = exact.but(non_finite=True)
jumps = exact.but(jumps=True)
integer = jumps.but(kinds="i")

total("add", "{{t} + {mixed}|{t} + {mixed}|{t} + {number}|{number} + {t}}", 5)
total("sub", "{{t} - {mixed}|{t} - {mixed}|{t} - {number}|{number} - {t}}", 3)
total("mul", "{t} * {{mixed}|{mixed}|{number}}", 5)
exact("add-alpha", "{t}.add({{mixed}|{u}|{number}}, alpha={2|3|-2})", 1.5)
exact("sub-alpha", "{t}.sub({{mixed}|{u}|{number}}, alpha={2|3|-2})", 1.2)
exact("rsub", "torch.rsub({t}, {{u}|{number}}, alpha={2|3|-1})", 0.7)
exact("addcmul", "{t}.addcmul({mixed}, {v}{|, value={number}|, value={number}})", 1.2)
rounds("addcdiv", "{t}.addcdiv({u}, {divisor}{|, value={number}|, value={number}})", 1.2)
exact("lerp", "{t}.lerp({u}, {0.25|0.75|0.5|1.5|-0.5|{v} / 4})", 1.5, kinds="f")
total("neg", "-{t}")
total("abs", "{t}.abs()", 1.2)
exact("square", "{{t}.square()|{t} ** 2|{t} * {t}}")
exact("whole-power", "{t}.pow({3|3|4|2|1|0|5|3.0})", 1.2)
total("halve", "{t} / {2|4|-2|0.5}", 0.7, kinds="f")
rounds("div", "{{t} / {{divisor}|{divisor}|3|1.7}|{mixed} / {positive}}", 2.5, kinds="fi")
rounds("reciprocal", "{{positive}.reciprocal()|{number} / {positive}}")
rounds("pow", "{positive}.pow({0.5|-0.5|-1|-2|-3|1.5|0.75|{u} / 4})", 2)
rounds("scalar-pow", "{2|2.0|0.5|3|10} ** {unit}", 0.7)
rounds("float-power", "torch.float_power({positive}, {2|0.5})", 0.1)
rounds("scale", "{t} * {0.1|0.7|-1.3} + {0.3|1e-3|{u}}", 0.7, kinds="fi")
total("clamp", "{t}.clamp({{low}, {high}|min={low}|max={high}|{low}, {high}|{high}, {low}})", 3)
total("clamp-tensor", "{t}.clamp({min={mixed}|max={mixed}|{u}, {v}})", 1.2)
total("clamp-min", "{t}.clamp_min({{low}|{u}})", 0.5)
total("clamp-max", "{t}.clamp_max({{high}|{u}})", 0.5)
total("maximum", "{t}.maximum({mixed})", 1.3)
total("minimum", "{t}.minimum({mixed})", 1.3)
total("fmax", "{t}.fmax({mixed})", 0.4)
total("fmin", "{t}.fmin({u})", 0.4)
total("where", "torch.where({mask}, {{t}, {mixed}|{t}, {number}|{number}, {t}})", 2.5)
jumps("where-compared", "torch.where({t} {>|>=|<|<=} {0|1|{v}}, {t}, {{u}|{number}})", 1.5)
total("masked-fill", "{t}.masked_fill({mask}, {{number}|{number}|0|{t}.new_full((), 2)})", 2)
total("nan-to-num", "{t}.nan_to_num({|{number}, 5, -6|nan={number}, posinf=7, neginf=-5})", 0.4)
jumps(
    "nan-to-num-made",
    "({t} / {t}.detach().floor().clamp(-1, 1)).detach().nan_to_num({number}, 5, -6)",
    0.6,
    kinds="f",
)
jumps("copysign", "{t}.copysign({{divisor}|-1|2})", 0.6, kinds="f")
jumps("heaviside", "{t}.heaviside({u})", 0.3)
exact("ldexp", "torch.ldexp({t}, torch.arange({t}.shape[-1], device={t}.device) % 3)", 0.2)
jumps("frexp", "torch.frexp({t}.detach())", 0.15, kinds="f")
rounds("nextafter", "torch.nextafter({t}.detach(), {u}.detach())", 0.1)

for _name in ("floor", "ceil", "round", "trunc", "frac"):
    jumps(_name, f"{{{{t}}|({{t}} / 4)|({{t}} * 1.5)}}.{_name}()", 0.6, kinds="f")
jumps(
    "round-decimals",
    "({t} * 0.37 + 0.0013).round(decimals={1|2})",
    0.3,
    arithmetic=ROUNDS,
    fragile=True,
    kinds="f",
)
jumps("sign", "{t}.{sign|sgn}()", 0.7)
jumps("signbit", "({t} * 4 + 1).signbit()", 0.2)
jumps("remainder", "{{t} % {{divisor}|{number}}|{t}.remainder({divisor})}", 1.5)
jumps("fmod", "{t}.fmod({{divisor}|{number}})", 1)
jumps("floor-divide", "{t}.detach() // {{divisor}.detach()|{number}}", 1.3)
jumps("div-rounded", '{t}.div({{divisor}|{number}}, rounding_mode="{floor|trunc}")', 2)
for _name, _symbol in {
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}.items():
    jumps(_name, f"{{t}} {_symbol} {{{{mixed}}|{{u}}|{{number}}|0.5}}", 0.6, non_finite=True)
jumps("isclose", "{t}.isclose({u}, rtol={0|0.3}, atol={0.6|1.1})", 0.3, kinds="f")
jumps("isin", "torch.isin({t}, {same}.flatten()[:3], invert={flag})", 0.25)
jumps("classify", "({t} / {t}.floor()).{isnan|isinf|isfinite|isposinf|isneginf}()", 0.6, kinds="f")
for _name in ("logical_and", "logical_or", "logical_xor"):
    jumps(_name.replace("_", "-"), f"{{t}}.{_name}({{u}})", 0.35, kinds="fib")
jumps("logical-not", "{t}.logical_not()", 0.3, kinds="fib")
for _name, _symbol in {"and": "&", "or": "|", "xor": "^"}.items():
    jumps(f"bitwise-{_name}", f"{{t}} {_symbol} {{u}}", 0.4, kinds="ib")
jumps("bitwise-not", "~{t}", 0.4, kinds="ib")
jumps("flag-arithmetic", "{t} {+|*} {{u}|{mixed}|2|1.5}", 0.5, kinds="b")
jumps("flag-extreme", "torch.{maximum|minimum}({t}, {u})", 0.15, kinds="b")
integer("left-shift", "{t} << {1|2|{u}.abs() % 3}", 0.35)
integer("right-shift", "{t} >> {1|2|{u}.abs() % 3}", 0.35)
integer("gcd", "{t}.{gcd|lcm}({u})", 0.1)
rounds("integer-math", "{t}.{sin|tanh|sigmoid|atan|erf|exp2}()", 0.4, kinds="i", most=8)

cast = Rules("casts", arithmetic=EXACT, kinds="fi", jumps=True)
cast("to-float", "{t}.to({floats})", 3, kinds="fib", arithmetic=MOVES, jumps=False, non_finite=True)
cast("type-as", "{t}.type_as({mixed}) + 1", 0.4)
cast(
    "to-float8",
    "({t} * 1.25).clamp(-64, 64).to(torch.float8_{e4m3fn|e5m2}).to({t}.dtype)",
    0.4,
    kinds="f",
    grad=False,
)
cast("to-bool", "{t}.bool()", 0.4)


@cast.rule(1.5, kinds="fib")
def to_integer(p: Proposal) -> str:
    narrow = ["to(torch.int8)", "short()"] * (p.t.bound < 100)
    return f"{{t}}.{p.pick('long()', 'long()', 'int()', 'int()', *narrow)}"


@cast.rule(0.4, ranks=(1, 5))
def reinterpret(p: Proposal) -> str:
    """A view as another dtype and back, with a change to the bits in between."""
    other = {"float32": "int32", "float64": "int64", "float16": "int16", "bfloat16": "int16"}
    require(p.t.dtype in other)
    sign = 2 ** (int(other[p.t.dtype][3:]) - 1) - 1
    return f"({{t}}.detach().view(torch.{other[p.t.dtype]}) & {sign}).view({{t}}.dtype)"


for _name, _weight in {
    "sigmoid": 2,
    "tanh": 2,
    "sin": 1,
    "cos": 1,
    "erf": 0.7,
    "atan": 0.3,
}.items():
    rounds(_name, f"{{t}}.{_name}()", _weight, most=16, non_finite=True)
for _name, _weight in {"exp": 2, "expm1": 0.5, "exp2": 0.4, "sinh": 0.25, "cosh": 0.25}.items():
    rounds(_name, f"{{t}}.{_name}()", _weight, most=4.5)
for _name in ("erfc", "asinh", "sinc", "deg2rad", "rad2deg", "i0"):
    rounds(_name, f"{{t}}.{_name}()", 0.2, most=8)
for _name, _weight in {"log": 1.5, "sqrt": 1.3, "rsqrt": 1.3, "log1p": 0.7}.items():
    rounds(_name, f"{{positive}}.{_name}()", _weight, most=4096)
for _name in ("log2", "log10", "lgamma", "digamma"):
    rounds(_name, f"{{positive}}.{_name}()", 0.25)
for _name in ("asin", "acos", "atanh", "tan", "erfinv"):
    rounds(_name, f"{{unit}}.{_name}()", 0.2)
rounds("acosh", "({t}.abs() + 1.5).acosh()", 0.15)
rounds("logit", "({unit} / 2 + 0.5).logit({|eps=0.3|eps=0.2})", 0.5)
rounds("atan2", "{t}.atan2({positive})", 0.2)
rounds("atan2-quadrants", "torch.atan2({divisor}, {t})", 0.3)
rounds("hypot", "{t}.hypot({divisor})", 0.3)
rounds("logaddexp", "{t}.{logaddexp|logaddexp|logaddexp2}({u})", 0.6)
rounds("xlogy", "torch.{xlogy|special.xlog1py}({u}, {positive})", 0.5)
rounds("special", "torch.special.{erfcx|i0e|i1|i1e|ndtr|log_ndtr|entr|expit}({unit} + 1)", 0.6)
rounds(
    "incomplete-gamma", "torch.{igamma|igammac}({positive}.detach(), {u}.detach().abs() + 1)", 0.1
)

_SPECIAL = (
    "airy_ai bessel_j0 bessel_j1 bessel_y0 bessel_y1 modified_bessel_i0 modified_bessel_i1"
    " modified_bessel_k0 modified_bessel_k1 scaled_modified_bessel_k0 scaled_modified_bessel_k1"
    " spherical_bessel_j0 erfcx ndtri"
).split()
_POLYNOMIALS = [
    *(f"{shifted}chebyshev_polynomial_{kind}" for shifted in ("", "shifted_") for kind in "tuvw"),
    *("hermite_polynomial_h", "hermite_polynomial_he"),
    *("laguerre_polynomial_l", "legendre_polynomial_p"),
]


@rounds.rule(1.2)
def special_functions(p: Proposal) -> str:
    """A few of those that have no gradient."""
    calls = [f"torch.special.{name}(inside)" for name in p.scene.random.sample(_SPECIAL, 2)]
    for name in p.scene.random.sample(_POLYNOMIALS, 2):
        calls.append(f"torch.special.{name}(inside, {p.between(0, 3)})")
    return f"inside = {{unit}}.detach() / 4 + 0.5\n{RESULT} = {', '.join(calls)}"


@jumps.rule(0.8, kinds="i")
def integer_primitives(p: Proposal) -> str:
    names = p.scene.random.sample("eq ne lt le gt ge bitwise_and bitwise_or bitwise_xor".split(), 3)
    calls = [f"torch.ops.prims.{name}({{t}}, {{same}})" for name in names]
    return ", ".join([*calls, "torch.ops.prims.{bitwise_not|sign}({t})"])


_PRIMITIVES = (
    "abs acos asin asinh atan atanh bessel_j0 bessel_j1 cos cosh digamma erf erfc erfcx exp exp2"
    " expm1 lgamma log log10 log1p log2 ndtri neg reciprocal rsqrt sin sinh spherical_bessel_j0"
    " sqrt tan tanh add atan2 div hypot maximum minimum sub"
).split()


@rounds.rule(2, grad=False)
def primitives(p: Proposal) -> str:
    """The operators that decompositions are written in. Those from `add` on take two operands."""
    calls = [
        f"torch.ops.prims.{name}(inside{', 1 - inside' * (number >= _PRIMITIVES.index('add'))})"
        for number, name in p.scene.random.sample(list(enumerate(_PRIMITIVES)), 4)
    ]
    return f"inside = {{unit}} / 4 + 0.5\n{RESULT} = {', '.join(calls)}"


activation = Rules("activations", most=16)
linear = activation.but(arithmetic=EXACT, non_finite=True)
linear("relu", "{{t}.relu()|F.relu({t})}", 4, kinds="fi")
linear("relu6", "F.relu6({t} * 2)", 0.8)
linear("leaky-relu", "F.leaky_relu({t}, {0.25|0.125|0.5|-0.5|2.0})", 2)
activation("leaky-relu-default", "F.leaky_relu({t}{|, 0.2})", 0.5)
linear("hardtanh", "F.hardtanh({t}{|, {low}, {high}|, {low}, {high}})", 1.5)
linear("threshold", "F.threshold({t}, {0.5|0|-1|1}, {number})", 1.2, jumps=True)
linear("hardshrink", "F.hardshrink({t}{|, 1.0|, 1.5})", 0.7, jumps=True, non_finite=False)
linear("softshrink", "F.softshrink({t}{|, 1.0|, 1.5})", 0.7, non_finite=False)
activation("gelu", 'F.gelu({t}{|, approximate="tanh"})', 4)
activation("silu", "F.silu({t})", 3.5)
activation("elu", "F.elu({t}{|, alpha={0.5|2.0|1.5}|, alpha={0.5|2.0}})", 1.8)
activation("celu", "F.celu({t}{|, alpha={0.5|2.0}|, alpha=1.5})", 0.8)
activation("selu", "F.selu({t})", 0.8)
activation("softplus", "F.softplus({t}{|, beta={2|0.5|3}|, beta={2|0.5}})", 1.2)
activation("softplus-threshold", "F.softplus({t}, {1|2|0.5}, {1|2|3})", 1, jumps=True)
activation("rrelu", "F.rrelu({t}, {0.1|0.25}, {0.3|0.5}, training=False)", 0.2)
for _name in ("mish", "hardswish", "hardsigmoid", "logsigmoid"):
    activation(_name, f"F.{_name}({{t}})", 1.2)
for _name in ("softsign", "tanhshrink"):
    activation(_name, f"F.{_name}({{t}})", 0.3)
activation("glu", "F.glu({{t}|torch.cat([{t}, {same}], {dim})}, {dim})", 1.2, ranks=(1, 5))


@linear.rule(0.8, non_finite=False)
def prelu(p: Proposal) -> str:
    channels = p.t.shape[1] if p.t.rank > 1 and p.chance(0.8) else 1
    return f"F.prelu({{t}}, {p.new((channels,))})"
