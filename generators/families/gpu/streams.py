"""Streams and events, inside the compiled function and across its edge.

Every program waits wherever it must, so it has one result. A stream that others wait for is first
kept busy, or a wait that the compiler loses would go unseen.
"""

from generators.builder import Builder
from generators.families.breaks import maybe_break
from generators.families.gpu import company
from generators.features import statement
from generators.model import Place
from generators.render import indent
from generators.values import Range

SHARES = {"fork-and-join": 3, "prefetch": 2, "hand-over": 2, "called-on-side": 1}
"""How often each statement is drawn."""
_SHAPE = 4, 8
_BUSY = "keep_busy(device)"
_CURRENT = "torch.cuda.current_stream()"


def _stream(b: Builder) -> str:
    name = b.name("stream")
    places = {"closure": Place.SETUP, "argument": Place.ARGUMENT}
    b.emit(b.variant("stream", places, 0.2), f"{name} = torch.cuda.Stream()", name)
    b.note("streams")
    b.note("graph")
    return name


def _event(b: Builder, *, may_be_inside: bool = False) -> str:
    name = b.name("event")
    places = {"closure": Place.SETUP, "argument": Place.ARGUMENT}
    place = b.variant("event", places | ({"inside": Place.BODY} if may_be_inside else {}), 0.5)
    b.emit(place, f"{name} = torch.cuda.Event()", name)
    return name


def _within(b: Builder, stream: str, code: str) -> str:
    forms = {"function": f"torch.cuda.stream({stream})", "itself": stream}
    return f"with {b.variant('stream-entered', forms, 0.3)}:\n{indent(code)}"


def _argument(b: Builder) -> str:
    name, seed = b.name("batch"), company.seed(b)
    company.each_call(b, name, [company.values(_SHAPE, seed + n) for n in range(b.frame.calls)])
    return name


def _work(b: Builder, x: str) -> str:
    """An exact expression of the same shape."""
    forms = "{0} * 2 + 1", "{0} - {0}.amax(0)", "{0} @ {0}.t() @ {0}", "{0}.cumsum(1)"
    expression = b.pick(*forms).format(x)
    if tensor := company.result_in_scope(b, "stream.reads-result"):
        expression += f" + {tensor}.sin().mean()"
        b.note("inexact")
    if number := company.number_in_scope(b, "stream.reads-number"):
        expression += f" + {number}"
        b.note("inexact")
    return expression


def _finish(b: Builder, lines: list[str], expression: str, *defined: str) -> str:
    result = b.name("joined")
    b.emit(Place.BODY, "\n".join([*lines, f"{result} = {expression}"]), result, *defined)
    b.show(result)
    company.offer(b, f"{result}.sin()", _SHAPE, Range(1, None))
    return result


@statement("streams", 0)
def fork_and_join(b: Builder) -> None:
    """Part of the function runs on a side stream, with or without gradients."""
    side, x, early, aside = _stream(b), _argument(b), b.name("early"), b.name("aside")

    def wait(waiter: str, other: str) -> str:
        how = b.variant("wait", {"stream": "stream", "event": "event", "new-event": "new"}, 0.6)
        if how == "event":
            event = _event(b, may_be_inside=True)
            return f"{event}.record({other})\n{waiter}.wait_event({event})"
        forms = {"stream": "{}.wait_stream({})", "new": "{}.wait_event({}.record_event())"}
        return forms[how].format(waiter, other)

    weight = b.name("weight") if not b.has("backward") and b.maybe("stream.backward", 0.25) else ""
    if weight:
        b.emit(Place.SETUP, f"{weight} = {company.values(_SHAPE, 1)}.requires_grad_()", weight)
    work = f"{aside} = {_work(b, early)}{f' + {early} * {weight}' * bool(weight)}"
    if b.maybe("stream.writes", 0.25):
        work += f"\n{x}.add_(1)"
    if b.maybe("stream.recorded", 0.1):
        work += f"\n{early}.record_stream({side})"
    work = maybe_break(b, "stream.break-inside", 0.15) + work
    first = f"{early} = {company.through_wrappers(b, f'{x} * 2', x)}"
    lines = [first, wait(side, _CURRENT), _within(b, side, work), wait(_CURRENT, side)]
    result = _finish(b, lines, f"{aside} + {x}", early, aside)
    if weight:
        b.emit(Place.AFTER, f"backpropagate({result})", writes=(weight,))
        b.observe(f"{weight}.grad.clone()", place=Place.AFTER)
        b.note("grad")
        b.note("backward")
    for call in range(b.frame.calls):
        b.change(call, _BUSY)
    b.emit(Place.AFTER, "torch.cuda.synchronize()")


@statement("streams", 0)
def prefetch(b: Builder) -> None:
    """The caller fills an argument on a side stream, and the function waits for that."""
    side, name, ready, seed = _stream(b), b.name("fetched"), _event(b), company.seed(b)
    b.emit(Place.ARGUMENT, f"{name} = torch.zeros({_SHAPE}, device=device)", name)
    for call in range(b.frame.calls):
        fill = f"{_BUSY}\n{name}.add_({seed % 5 + call + 1})\n{ready}.record()"
        code = f"torch.cuda.synchronize()\nwith torch.cuda.stream({side}):\n{indent(fill)}"
        b.change(call, code, name)
    waits = {
        "event": f"{_CURRENT}.wait_event({ready})",
        "event-method": f"{ready}.wait()",
        "stream": f"{_CURRENT}.wait_stream({side})",
        "host-on-event": f"{ready}.synchronize()",
        "host-on-stream": f"{side}.synchronize()",
        "host-on-all": "torch.cuda.synchronize()",
    }
    before = b.name("early")
    lines = [f"{before} = {_argument(b)} + 1", b.variant("wait-for-caller", waits, 0.8)]
    _finish(b, lines, f"{before} + {_work(b, name)}", before)


@statement("streams", 0)
def hand_over(b: Builder) -> None:
    """The function records an event after a write, and the caller reads on a side stream."""
    side, x, done, kept = _stream(b), _argument(b), _event(b), b.name("kept")
    b.emit(Place.SETUP, f"{kept} = torch.zeros({_SHAPE}, device=device)", kept)
    if not b.maybe("event.never-recorded", 0.3):
        b.change(0, f"{done}.record()", done)
    records = {"event": f"{done}.record()", "stream": f"{_CURRENT}.record_event({done})"}
    lines = [f"{kept}.copy_({_work(b, x)})", b.variant("record", records, 0.3)]
    result = _finish(b, lines, f"{x} - 1")
    for call in range(b.frame.calls):
        b.change(call, _BUSY)
    seen = b.name("seen")
    read = f"with torch.cuda.stream({side}):\n    {done}.wait()\n    {seen} = {kept} + 0"
    # It names the result, so that it goes when the write does.
    b.emit(Place.AFTER, f"{read}\ntorch.cuda.synchronize()\n{seen} += {result}", seen)
    b.show(seen)


@statement("streams", 0)
def called_on_side(b: Builder) -> None:
    """Some of the calls are made on another stream than the one that was current at the first."""
    side, x = _stream(b), b.name("batch")
    b.emit(Place.ARGUMENT, f"{x} = {company.values(_SHAPE, company.seed(b))}", x)
    _finish(b, [], _work(b, x))
    if b.maybe("stream.asked", 0.4):
        b.observe(f"{_CURRENT} == {side}")
    if b.has("moved to a stream"):
        return
    b.note("moved to a stream")
    b.emit(Place.MODULE, _ON_STREAM.format(name=(on := b.name("on_stream"))), on)
    for call in b.pick((0,), (1,), (1, 2), (0, 2)):
        b.change(call, f"{on}({side}, {x})", place=Place.AROUND)


_ON_STREAM = """\
@contextlib.contextmanager
def {name}(stream, late):
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        keep_busy(late.device)
        late.add_(1)
        yield
    torch.cuda.synchronize()"""
