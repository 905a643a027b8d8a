"""Lazy pipelines: what they yield, how much of their source they take, and when."""

from generators.builder import Builder, require
from generators.families.events import act, class_source, mostly_without, new_log, turns
from generators.features import statement
from generators.model import Place

_ITEMS = "3, 1, 4, 4, 0, 2"
_COUNTDOWN = class_source(
    "{C}",
    "left = 6",
    "def __iter__(self):\n    return self",
    "def __next__(self):\n    if not self.left:\n        raise StopIteration\n"
    "    self.left -= 1\n    return self.left",
)
_SOURCES = {
    "list": f"iter([{_ITEMS}])",
    "range": "iter(range(6))",
    "reversed": f"reversed([{_ITEMS}])",
    "dict": f"iter(dict.fromkeys([{_ITEMS}]))",
    "generator": f"(n for n in ({_ITEMS}))",
    "object": "{C}()",
    "sentinel": f"iter([{_ITEMS}].pop, 1)",
}
# How often a finished iterator is asked again is left open. So a stage that would take another item
# each time stands in a generator expression, which stays finished.
_STAGES = {
    "map": "map({f}, {i})",
    "map-two": "(n for n in map(operator.add, {i}, [1, 2, 3]))",
    "filter": "filter({f}, {i})",
    "expression": "({f}(n) for n in {i} if n != 4)",
    "nested-expression": "(n + k for n in {i} for k in range(2))",
    "zip": "(n + k for n, k in zip({i}, range(3)))",
    "zip-itself": "map(sum, zip({i}, {i}))",
    "zip-strict": "(n + k for n, k in zip({i}, range(4), strict=True))",
    "zip-longest": "map(sum, itertools.zip_longest({i}, [1], fillvalue=7))",
    "enumerate": "map(sum, enumerate({i}, 2))",
    "chain": "itertools.chain([9], {i}, [8])",
    "flatten": "itertools.chain.from_iterable([n, {f}(n)] for n in {i})",
    "islice": "itertools.islice({i}, 1, 5, 2)",
    "accumulate": "itertools.accumulate({i}, initial=1)",
    "takewhile": "itertools.takewhile({f}, {i})",
    "dropwhile": "itertools.dropwhile({f}, {i})",
    "filterfalse": "itertools.filterfalse({f}, {i})",
    "compress": "(n for n in itertools.compress({i}, [1, 0, 1]))",
    "pairwise": "itertools.starmap(operator.sub, itertools.pairwise({i}))",
    "tee": "map(operator.mul, *itertools.tee({i}))",
    "cycle": "itertools.islice(itertools.cycle({i}), 8)",
    "groupby": "(key + len(list(run)) for key, run in itertools.groupby({i}, key={f}))",
    "product": "map(sum, itertools.product({i}, [0, 1]))",
}
_CONSUMERS = {
    "list": "{r} = list({i})",
    "next": "{r} = next({i}, None)",
    "loop-left": "{r} = []\nfor n in {i}:\n    if n == 4:\n        break\n    {r}.append(n)",
    "any": "{r} = any({i})",
    "all": "{r} = all({i})",
    "contains": "{r} = 4 in {i}",
    "unpack": "first, second = {i}\n{r} = first, second",
    "unpack-rest": "first, *{r}, last = {i}",
    "extreme": "{r} = max({i}, key=lambda n: n % 2, default=None)",
    "sorted": "{r} = sorted({i}, key=lambda n: n % 2, reverse=True)",
    "reduce": "{r} = functools.reduce(operator.sub, {i}, 0)",
    "dict": '{r} = dict(zip("ab", {i}))',
    "deque": "{r} = collections.deque({i}, maxlen=2)",
    "set": "{r} = set({i})",
}


def _source(b: Builder) -> str:
    name, made = b.name("items"), b.variant("iterated", _SOURCES, 0.6)
    if "{C}" in made:
        cls = b.name("Countdown")
        b.define(_COUNTDOWN.replace("{C}", cls), cls)
        made = made.replace("{C}", cls)
    b.emit(Place.BODY, f"{name} = {made}", name)
    return name


@statement("wrappers", 2.5)
def pipeline(b: Builder) -> None:
    """Stack lazy stages on an iterator, take from the top, and see what is left at the bottom."""
    t, f, body = b.plain_tensor(most=200), b.name("visit"), ""
    if b.maybe("pipeline.logged", 0.4):
        body = f"    {new_log(b)}.append(n)\n"
    if may_raise := b.maybe("pipeline.raises", 0.1):
        body += "    if n == 4:\n        raise ValueError(n)\n"
    b.define(f"def {f}(n):\n{body}    return n - 1", f)
    names = [_source(b)]
    for _ in turns(b, 1, 1, 2):
        with b.inside(b.ask("stage")):
            stage = b.variant("stage", _STAGES, 0.9).format(f=f, i=names[-1])
            require(not (may_raise and "product" in stage))  # it drains its source at once
            may_raise |= "strict" in stage
            names.append(b.name("items"))
            b.emit(Place.BODY, f"{names[-1]} = {stage}", names[-1], writes=(names[0],))
    for turn in turns(b, 1, 1, 2):
        if turn and may_raise:  # whether an iterator goes on after an error is left open too
            break
        with b.inside(b.ask("consumer")):
            consumer = b.variant("consumer", mostly_without(b, _CONSUMERS, "unpack"), 0.85)
            act(b, consumer.replace("{i}", names[-1]), "ValueError", *names)
    if b.maybe("pipeline.source-read", 0.5):
        b.observe(f"next({names[0]}, -1)")
    b.observe(f"{t} + 1")
