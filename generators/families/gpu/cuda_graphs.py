"""Long sequences of calls under CUDA graphs. A path is warmed up, then recorded, then replayed.

The programs keep torch's rules: results are cloned before the next step, none is kept as state,
gradients outlast a step only in tensors that were made beforehand, and a second compiled function
runs only in a step that is marked as one.
"""

from dataclasses import dataclass

from generators.builder import Builder, require
from generators.families.breaks import maybe_break
from generators.families.gpu import company
from generators.features import statement
from generators.layouts import layouts
from generators.model import Place
from generators.render import indent
from generators.values import Range, Value

SHARES = {"host-work": 5, "state": 4, "second-function": 3, "trained-layer": 3, "odd-result": 3}
SHARES |= {"fed-back": 2, "input-write": 1}
"""How often each statement is drawn."""
_WIDTH = 6
_STEP = "len(out)"
"""Source for the number of the call that is being made."""
_UNSAFE = """\
@torch.library.custom_op("fuzz::{name}", mutates_args=(), tags=(torch.Tag.cudagraph_unsafe,))
def {name}(x: torch.Tensor) -> torch.Tensor:
    return x + float(x.flatten()[0] > 0)


{name}.register_fake(torch.empty_like)
{name}.register_autograd(lambda ctx, grad: grad)"""


@dataclass(frozen=True)
class Flow(Value):
    """A float32 matrix of `_WIDTH` columns, which one statement here hands to the next."""

    grad: bool = False


def replay_options(b: Builder) -> str:
    """The keyword of `compile` that asks for CUDA graphs."""
    if b.has("one partition"):
        return 'options={"triton.cudagraphs": True, "graph_partition": False}'
    return 'mode="reduce-overhead"'


@statement("cuda-graphs", 0)
def replay(b: Builder) -> None:
    """Muting this leaves the same calls without CUDA graphs."""
    b.note("replayed")
    if b.maybe("replay.one-partition", 0.15):
        b.note("one partition")
    if b.maybe("replay.marked-steps", 0.7):
        b.note("marked steps")
        for call in range(b.frame.calls):
            b.change(call, "torch.compiler.cudagraph_mark_step_begin()")


def _late_call(b: Builder) -> int:
    """Mostly one that would be a replay."""
    return b.frame.calls - b.pick(1, 2, 3, 3, 4, 4, 5, 6)


def _at_times(b: Builder, feature: str, code: str) -> str:
    """The code, or the code on some calls only, so that the paths through the graphs fork."""
    if not b.maybe(feature, 0.35):
        return code
    return f"if {_STEP} {b.pick('% 2', '% 3', '% 4 != 3', '> 3', '!= 4')}:\n{indent(code)}"


def _batch(b: Builder, *, written: bool = False) -> str:
    """A new argument. Its values and address change on each call, and its size or layout may."""
    name, calls = b.name("batch"), range(b.frame.calls)
    plans = {"same": (4,), "alternating": (4, 5), "late": (4, 4, 4, 3), "three": (2, 3, 3, 5)}
    rows = b.variant("rows", plans, 0.2) * len(calls)
    seed = company.seed(b)
    sources = [company.values((rows[n], _WIDTH), seed + n) for n in calls]
    usable = layouts(("rows", _WIDTH))
    usable["unaligned"] = f".flatten()[1:-{_WIDTH - 1}].view(-1, {_WIDTH})"
    if not written:
        usable["expanded"] = "[:1].expand(4, -1)"
    if layout := b.variant("batch-layout", {"contiguous": ""} | usable, 0.15):
        first = _late_call(b) if b.maybe("batch-layout.late", 0.5) else 0
        sources[first:] = [source + layout for source in sources[first:]]
    company.each_call(b, name, sources)
    return name


def _flowing(b: Builder) -> Flow:
    """A matrix for the next statement: the last one's result, or a new argument."""
    earlier = [value for value in b.draft.values.values() if isinstance(value, Flow)]
    return earlier[-1] if earlier and b.chance("flows on", 0.75) else Flow(_batch(b))


def _flow_on(b: Builder, expression: str, grad: bool, before: str = "", *writes: str) -> Flow:
    """Add a matrix, and return it from the compiled function."""
    if tensor := company.result_in_scope(b, "replay.reads-result"):
        expression += f" + {tensor}.sin().mean()"
    if number := company.number_in_scope(b, "replay.reads-number"):
        expression += f" + {number}"
    flow, gap = Flow(b.name("flow"), grad), maybe_break(b, "replay.break", 0.15)
    code = f"{before}\n{gap}{flow} = {expression}".lstrip()
    b.emit(Place.BODY, code, flow.name, writes=writes)
    b.draft.values[b.ask("value")] = flow
    b.show(flow.name)
    b.note("graph")
    b.note("inexact")
    company.offer(b, f"{flow}[0].sin()", (_WIDTH,), Range(1, None))
    return flow


@statement("cuda-graphs", 0)
def state(b: Builder) -> None:
    """A tensor that lasts, at an address that a graph may keep. Either side may write to it."""
    x, name, seed = _flowing(b), b.name("state"), company.seed(b)
    first, other = (company.values((3, _WIDTH), n) for n in (seed, seed + 1))
    holders = {
        "closure": ("{0} = {1}", "{}"),
        "static": ("{0} = {1}\ntorch._dynamo.mark_static_address({0})", "{}"),
        "buffer": ('{0} = nn.Module()\n{0}.register_buffer("kept", {1})', "{}.kept"),
        "parameter": ("{0} = nn.Parameter({1}, requires_grad=False)", "{}"),
    }
    made, held = b.variant("state", holders, 0.8)
    b.emit(Place.SETUP, made.format(name, first), name)
    held, at = held.format(name), b.name("position")
    writes = {
        "none": "",
        "average": f"{held}.lerp_({x}.detach().sin().mean(0), 0.5)",
        "counter": f"{held}.add_(1)",
        "row": f"{held}[1] = {x}.detach()[0].sin()",
        "cache": f"{held}.index_copy_(0, {at}, {x}.detach()[:1].sin())",
    }
    # Torch records no graph that writes to an input whose address may change.
    is_fixed = made != holders["closure"][0]
    if at in (write := b.variant("state-write", writes, 0.7 if is_fixed else 0.1)):
        places = [f"torch.tensor([{n % 3}], device=device)" for n in range(b.frame.calls)]
        company.each_call(b, at, places)
    changes = {
        "none": "",
        "in-place": f"{held}.copy_({other})",
        "data": f"{held}.data = {other}",
        "new": made.format(name, other) if held == name else f"{held} = {other}",
    }
    if change := b.variant("state-change", changes, 0.6):
        b.change(_late_call(b), change, name)
    _flow_on(b, f"{x}.sin() + {held}.sum(0)", x.grad, write, *[name] * bool(write))
    if b.maybe("state.returned", 0.2):
        b.observe(held + b.pick("", "[1:]", ".t()"))
    b.observe(f"{held}.clone()", place=Place.AFTER)


@statement("cuda-graphs", 0)
def input_write(b: Builder) -> None:
    """A graph works on copies of its arguments, so torch must pass a write on, or not record."""
    x, target = _flowing(b), _batch(b, written=True)
    write = b.pick("{}.mul_(2)", "{}[0].zero_()", "{}[:, 1:3] += 1", "{}.t().sub_(0.5)")
    _flow_on(b, f"{x}.sin() + {target}.mean(0)", x.grad, write.format(target), target)
    b.observe(target, place=Place.AFTER)


@statement("cuda-graphs", 0)
def host_work(b: Builder) -> None:
    """What a graph cannot record: CPU tensors, copies to the host, and operators that wait."""
    x, host = _flowing(b), b.name("host")
    kinds = {
        "scalar": ("torch.tensor({}.5)", f"{x}.sin() * {host}"),
        "computed-scalar": ("torch.tensor({}.5)", f"{x}.sin() * ({host} + 1)"),
        "integer-scalar": ("torch.tensor({} + 3)", f"{x}.sin() * {host}"),
        "vector": (f"torch.arange({_WIDTH}.0) - {{}}", f"{x}.sin() + {host}.to(device)"),
        "reduced-vector": (f"torch.arange({_WIDTH}.0) - {{}}", f"{x}.sin() * {host}.mean()"),
        "indices": (f"torch.arange({_WIDTH}).roll({{}})", f"{x}.sin()[:, {host}]"),
        "python-int": ("{} % 3 + 2", f"{x}.sin() * {host}"),
        "python-float": ("{} % 2 + 0.5", f"{x}.sin() * {host}"),
        "round-trip": ("", f"({x}.sin().cpu() + 1).to(device) * 2"),
        "unsafe-operator": ("", f"{host}({x}.sin()) * 2"),
        "selection": ("", f"{x}.sin() + ({x}.detach()[0] > -99).nonzero().sum()"),
    }
    source, expression = b.variant("host", kinds, 0.9)
    if source:
        company.each_call(b, host, [source.format(n) for n in range(b.frame.calls)])
    elif host in expression:
        b.emit(Place.MODULE, _UNSAFE.format(name=host), host)
    elif "nonzero" in expression:
        b.emit(Place.SETUP, "torch._dynamo.config.capture_dynamic_output_shape_ops = True")
    is_tensor = source.startswith("torch.")
    counts = is_tensor and "roll" not in source and b.maybe("host.written", 0.25)
    _flow_on(b, expression, x.grad, f"{host}.add_(1)" * counts, *[host] * counts)
    if counts:
        b.observe(host, place=Place.AFTER)
    if is_tensor and b.maybe("host.result", 0.5):
        b.observe(f"{host} {b.pick('+', '*', '-')} 2")


@statement("cuda-graphs", 0)
def odd_result(b: Builder) -> None:
    """Results that are no new tensors, which a replay has to rebuild."""
    x = _flowing(b)
    flow = _flow_on(b, company.through_wrappers(b, f"{x}.cos()", x.name), x.grad)
    kinds = {
        "view": f"{flow}[1:]",
        "two-views": f"{flow}.t(), {flow}[0]",
        "twice": f"{flow}, {flow}",
        "operand": x.name,
        "view-of-operand": f"{x}[:, 1::2]",
        "detached": f"{flow}.detach()",
        "expanded": f"{flow}.sum().expand(3)",
        "empty": f"{flow}[:0] + 1",
        "constant": "torch.tensor([1.0, 2.0], device=device)",
        "size": f"{flow}.shape[0] * 2",
        "other-dtype": f"({x}.detach() > -99).float().view(torch.int32)",
        "on-host": f"{flow}.sum().cpu()",
    }
    result = b.variant("result", kinds, 0.9)
    seen = b.observe(result)
    if result.startswith("torch.tensor") and b.maybe("result.written", 0.5):
        b.observe(f"{seen}.add_(1)", place=Place.AFTER)


@statement("cuda-graphs", 0)
def trained_layer(b: Builder) -> None:
    """A layer, the backward pass, and what is done with the gradients between steps."""
    x, layer = _flowing(b), b.name("layer")
    require(not b.has("backward"))  # two backward passes could meet in one graph
    middles = {"none": "", "norm": f", nn.LayerNorm({_WIDTH}, eps=0.25)"}
    middles["running"] = f", nn.BatchNorm1d({_WIDTH}, eps=0.25)"
    middle = b.variant("layer", middles, 0.4)
    layers = f"nn.Sequential(nn.Linear({_WIDTH}, {_WIDTH}){middle}, nn.Tanh())"
    b.emit(Place.SETUP, f"{layer} = with_weights({layers}, {company.seed(b)}, device)", layer)
    operand = f"{x}.sin()" if "Batch" not in middle else f"{x}.sin().repeat(2, 1)"
    call = b.variant(
        "layer",
        {
            "plain": f"{layer}({operand})",
            "twice": f"{layer}({layer}({operand}))",
            "checkpoint": f"checkpoint({layer}[0], {operand}, use_reentrant=False).tanh()",
        },
        0.3,
    )
    flow = _flow_on(b, call, True, "", layer)
    for trait in ("grad", "backward", "layers change"):
        b.note(trait)
    b.emit(Place.AFTER, _at_times(b, "backward.skipped", f"backpropagate({flow})"), writes=(layer,))
    weights = f"{layer}.parameters()"
    b.observe(f"[w.grad.clone() for w in {weights} if w.grad is not None]", place=Place.AFTER)
    if b.maybe("layer.updated", 0.5):
        b.emit(Place.AFTER, f"torch.optim.SGD({weights}, lr=1 / 64).step()", writes=(layer,))
    made_first = b.maybe("gradients.made-first", 0.25)
    make_gradients = f"\nfor w in {weights}:\n    w.grad = torch.zeros_like(w)" * made_first
    if made_first:
        b.change(0, make_gradients.lstrip(), layer)
    clear = f"{layer}.zero_grad({'set_to_none=False' * made_first})"
    if made_first and b.maybe("gradients.accumulated", 0.6):
        clear = f"if {_STEP} % 2:\n    {clear}"
    b.emit(Place.AFTER, clear, writes=(layer,))
    new_weight = f"{layer}[0].weight = nn.Parameter({layer}[0].weight.detach() / 2)"
    changes = {
        "none": "",
        "new-weight": new_weight + make_gradients,
        "weight-data": f"{layer}[0].weight.data = {layer}[0].weight.data / 2",
        "frozen-weight": f"{layer}[0].weight.requires_grad_(False)",
        "eval": f"{layer}.eval()",
    }
    if change := b.variant("layer-change", changes, 0.4):
        b.change(_late_call(b), change, layer)
    if b.maybe("layer.validated", 0.2):
        b.change(_late_call(b), "torch.no_grad()", place=Place.AROUND)
    if "Batch" in middle:
        b.observe(f"{layer}[1].running_mean.clone()", place=Place.AFTER)


@statement("cuda-graphs", 0)
def second_function(b: Builder) -> None:
    """Another compiled function in the same step, whose graphs share the first one's memory."""
    require(b.has("marked steps") or not b.has("replayed"))
    x, stage, seen = _flowing(b), b.name("stage"), b.name("seen")
    flow = _flow_on(b, f"{x}{'.detach()' * x.grad}.cos()", False)
    bodies = {
        "plain": "return x.sin() * 2",
        "writes": "return x.mul_(2).sum(0)",
        "view": "return x[1:], x + 1",
        "product": "return (x.sin().t() @ x.cos()).tanh()",
    }
    b.emit(Place.SETUP, f"def {stage}(x):\n    {b.variant('stage', bodies, 0.7)}", stage)
    call = b.name("compiled")
    options = replay_options(b) if b.has("replayed") else f'backend="{b.frame.backend}"'
    b.emit(Place.SETUP, f"{call} = compile({stage}, {options})", call)
    operands = {"result": "{}", "view": "{}[:, 1:]", "copy": "{}.clone()", "written": "{}.add_(1)"}
    operand = b.variant("stage-operand", operands, 0.5).format(flow)
    if b.maybe("stage-operand.at-times-a-copy", 0.25):
        operand += f" if {_STEP} < {_late_call(b)} else {flow} + 1"
    times = f"[{call}({operand}) for _ in range(2)]" if b.maybe("stage.twice", 0.25) else ""
    code = _at_times(b, "stage.skipped", f"{seen} = {times or f'{call}({operand})'}")
    b.emit(Place.AFTER, f"{seen} = None\n" * code.startswith("if") + code, seen)
    b.show(seen)


@statement("cuda-graphs", 0)
def fed_back(b: Builder) -> None:
    """A copy of each step's result is the next step's argument, as in decoding."""
    name = b.name("carried")
    b.emit(Place.SETUP, f"{name} = [{company.values((4, _WIDTH), company.seed(b))}]", name)
    flow = _flow_on(b, f"{name}[0].sin() / 2 + 1", False)
    forms = {
        "copy": f"{name}[0] = {flow}.clone()",
        "in-place": f"{name}[0].copy_({flow})",
        "growing": f"{name}[0] = torch.cat([{flow}, {flow}[:1]])[:5]",
    }
    b.emit(Place.AFTER, b.variant("fed-back", forms, 0.5), writes=(name,))
