"""Reductions, scans, softmax and sorting."""

from generators.tensors.model import least
from generators.tensors.proposal import Proposal
from generators.tensors.rules import EXACT, Rules

rounds = Rules("reductions", ranks=(1, 5), most=4096)
exact = rounds.but(arithmetic=EXACT, kinds="fi")
jumps = exact.but(jumps=True)
# Which of several equal elements these choose is left open, and so is where a gradient goes.
ordered = jumps.but(fragile=True, kinds="f")

_OVER = "{{dims}{keepdim}|{dims}{keepdim}|{dims}{keepdim}|}"
_CORRECTION = "{|, correction=0|, correction=2|, unbiased=False|, correction=1|, correction=0.5}"

exact("sum", f"{{t}}.sum({_OVER})", 5, kinds="fib", ranks=(0, 5), non_finite=True)
exact("sum-as", "{t}.sum({dims}{keepdim}, dtype={{floats}|torch.float64})", 0.8, kinds="fib")
jumps("sum-as-integer", "{t}.detach().sum({dims}, dtype=torch.{int32|int64})", 0.3, kinds="fib")
exact("nansum", "{t}.nansum({dims}{keepdim})", 0.4, non_finite=True)
exact("sum-to-size", "{t}.sum_to_size({t}.shape[1:])", 0.1)
rounds("mean", f"{{t}}.mean({_OVER})", 4, ranks=(0, 5))
rounds("mean-as", "{t}.mean({dims}{keepdim}, dtype={floats})", 0.5, kinds="fi")
rounds("nanmean", "{t}.nanmean({dims}{keepdim})", 0.3, non_finite=True)
rounds("prod", "({unit} + 1).prod({{dim}{keepdim}|{dim}|})", 0.7)
exact("prod-with-zeros", "{t}.clamp(-2, 1).prod({dim}{keepdim})", 0.6)
for _name, _weight in {"var": 3, "std": 1.8, "var_mean": 1, "std_mean": 0.5}.items():
    _call = f"torch.{_name}({{t}}, {{dims}}{_CORRECTION}{{keepdim}})"
    rounds(_name.replace("_", "-"), _call, _weight, most=64)
rounds("var-of-all", "{t}.{var|std}({|correction=0|correction=2})", 0.5, most=64)
rounds("logsumexp", "{t}.logsumexp({dims}{keepdim})", 1.5, most=200, non_finite=True)
rounds(
    "vector-norm",
    "torch.linalg.vector_norm({t}, {2|2|1|3|math.inf|-math.inf|0.5|4}, {dims}{keepdim})",
    1.6,
    most=64,
)
rounds("norm", "{t}.norm({|2, {dims}{keepdim}|1, {dim}|dim={dim}})", 0.6, most=64)
rounds("dist", "{t}.dist({u}, {1|2|3})", 0.15)
for _name in ("amax", "amin"):
    exact(_name, f"{{t}}.{_name}({{dims}}{{keepdim}})", 1.5, non_finite=True)
for _name in ("max", "min"):
    exact(f"{_name}-values", f"{{t}}.{_name}{{()|({{dim}}{{keepdim}}).values}}", 0.7)
    # torch documents that these give the first of equal elements.
    jumps(_name, f"{{t}}.{_name}({{dim}}{{keepdim}})", 1.2)
    jumps(f"arg{_name}", f"{{t}}.arg{_name}({{{{dim}}{{keepdim}}|{{dim}}|}})", 1.3)
exact("aminmax", "{t}.detach().aminmax({dim={dim}{keepdim}|})", 0.4, non_finite=True)
for _name in ("any", "all"):
    _rare = "> 2.5" if _name == "any" else "< 3"
    jumps(_name, f"{{{{t}}|({{t}} {_rare})|({{t}} {_rare})}}.{_name}({_OVER})", 0.9, kinds="fib")
jumps("count-nonzero", "{t}.count_nonzero({{dims}|})", 0.4, kinds="fib")
exact("trace", "{t}.trace()", 0.2, ranks=(2, 2))
exact("diff", "{t}.diff({1|1|2}, {dim}{|, prepend={same}|, append={same}})", 0.6)
exact("trapezoid", "torch.{trapezoid|cumulative_trapezoid}({t}, dx={1|2}, dim={dim})", 0.2)
rounds("softmax", "{t}.softmax({dim}{|||, dtype=torch.float32})", 4, most=16)
rounds("log-softmax", "{t}.log_softmax({dim}{|||, dtype=torch.float32})", 2.5, most=64)
rounds("softmin", "F.softmin({t}, {dim})", 0.2, most=16)
rounds(
    "softmax-of-large",
    "({t} * 4 + {100|-200|300}).{softmax|log_softmax}({dim})",
    0.6,
    most=4,
    jumps=True,
)
jumps("stable-sort", "{t}.sort(dim={dim}, descending={flag}, stable=True)", 1.2)
jumps("stable-argsort", "{t}.argsort(dim={dim}, descending={flag}, stable=True)", 0.5)
exact("sort-values", "{t}.detach().sort({dim}, {flag}).values", 0.5)
ordered("sort", "{t}.sort({dim}, descending={flag})", 0.5)
exact("topk-values", "{t}.detach().topk({count}, {dim}, largest={flag}).values", 0.6)
ordered("topk", "{t}.topk({count}, {dim}, largest={flag})", 0.7)
ordered("kthvalue", "{t}.kthvalue({count}, {dim}{keepdim})", 0.3)
ordered("median", "{t}.median({{dim}{keepdim}|})", 0.4)
jumps("mode", "{t}.detach().mode({dim}{keepdim}).values", 0.15)
rounds("quantile", "{t}.detach().quantile({0.25|0.5|0.9}, {dim}{keepdim})", 0.1)

scan = Rules("scans", ranks=(1, 5), most=4096)
exact_scan = scan.but(arithmetic=EXACT, kinds="fi")
exact_scan("cumsum", "{t}.cumsum({dim}{|||, dtype={floats}})", 3, kinds="fib", ranks=(0, 5))
scan("cumprod", "({unit} + 1).cumprod({dim})", 0.7)
scan("logcumsumexp", "{t}.logcumsumexp({dim})", 0.5, most=32)
for _name in ("cummax", "cummin"):
    exact_scan(f"{_name}-values", f"{{t}}.detach().{_name}({{dim}}).values", 0.3)
    exact_scan(_name, f"{{t}}.{_name}({{dim}})", 0.4, jumps=True, fragile=True, kinds="f")


@exact.rule(1.2, ranks=(2, 5), kinds="f")
def rows_and_columns(p: Proposal) -> str:
    """Reductions of one tensor in two directions, which the scheduler may fuse."""
    first, second = (p.pick("sum", "sum", "amax", "square().sum") for _ in range(2))
    return f"{{t}}.{first}({{dim}}), {{t}}.{second}({{other_dim}})"


@exact.rule(1.5, kinds="f")
def reduce_and_broadcast(p: Proposal) -> str:
    """A reduction whose result meets its own operand, along the same dimension or another."""
    reduced = "{t}.{sum|amax|amin}({dim}, keepdim=True)"
    square = p.t.rank > 1 and p.t.shape[-1] == p.t.shape[-2] and least(p.t.shape[-1]) > 1
    return f"{{t}} {{-|+|*}} {reduced}{'.mT' * (square and p.chance(0.5))}"
