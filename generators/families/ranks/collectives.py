"""A collective on a value that differs by rank. Its result has that value's shape again."""

from generators.builder import Builder
from generators.features import statement
from generators.model import Place
from generators.values import Range

_WORLD = "dist.group.WORLD"
_FUNCTIONAL = {
    "all-reduce": 'funcol.all_reduce(mine, "{reduce}", {world}) * 1',
    "all-gather": "funcol.all_gather_tensor(mine.unsqueeze({dim}), {dim}, {world}).diff(dim={dim})",
    "reduce-scatter": (
        'funcol.reduce_scatter_tensor(torch.stack([mine, -{t}], {dim}), "sum", {dim}, {world}) * 1'
    ),
    "all-to-all": (
        "funcol.all_to_all_single(torch.stack([mine, -{t}]), None, None, {world}).diff(dim=0)"
    ),
    "broadcast": "funcol.broadcast(mine, {root}, {world}) * 1",
    "coalesced": 'torch.sub(*funcol.all_reduce_coalesced([mine, mine.abs()], "sum", {world}))',
    "twice": 'funcol.all_reduce(mine, "max", {world}) - funcol.all_reduce(mine, "min", {world})',
}
_WRITING = {
    "all-reduce-in-place": "before = mine * 2\ndist.all_reduce(mine)\ngot = mine - before",
    "all-reduce-of-view": (
        "both = torch.stack([mine, -mine])\ndist.all_reduce(both[{root}])\ngot = both.diff(dim=0)"
    ),
    "all-gather-into": (
        "both = mine.new_empty(2, *mine.shape)\n"
        "dist.all_gather_into_tensor(both, mine[None])\ngot = both.diff(dim=0)"
    ),
    "all-gather-list": (
        "parts = [torch.empty_like(mine) for _ in range(2)]\n"
        "dist.all_gather(parts, mine)\ngot = parts[1] - parts[0]"
    ),
    "reduce-scatter-into": (
        "got = mine.new_empty(1, *mine.shape)\n"
        "dist.reduce_scatter_tensor(got, torch.stack([mine, -{t}]))"
    ),
    "all-to-all-into": (
        "both = mine.new_empty(2, *mine.shape)\n"
        "dist.all_to_all_single(both, torch.stack([mine, -{t}]))\ngot = both.diff(dim=0)"
    ),
}
_BREAKING = {
    "broadcast-in-place": "dist.broadcast(mine, {root})\ngot = mine + {t}",
    "asynchronous": (
        "work = dist.all_reduce(mine, async_op=True)\nmeanwhile = {t} * 2\n"
        "work.wait()\ngot = mine - meanwhile"
    ),
}
"""Dynamo breaks the graph at these."""


def rank_of(b: Builder) -> str:
    """The name of this process's rank. The program then runs on two."""
    b.note("ranks")
    b.emit(Place.SETUP, f"{(rank := b.name('rank'))} = dist.get_rank()", rank)
    return rank


@statement("ranks", 0)
def collective(b: Builder) -> None:
    t = b.plain_tensor(most=200)
    rank = rank_of(b)
    forms = {name: f"got = {code}" for name, code in _FUNCTIONAL.items()} | _WRITING | _BREAKING
    form = b.variant("collective", forms, 0.9)
    if form in _BREAKING.values():
        b.note("breaks")
    holes = {"reduce": b.pick("sum", "sum", "max", "min"), "root": b.pick(0, 1), "t": t}
    lines = [
        f"mine = ({t} * ({rank} + 1)).contiguous()",
        form.format(**holes, dim=b.pick(*range(len(t.shape) + 1)), world=_WORLD),
    ]
    result = "got.reshape(mine.shape)"
    if b.maybe("collective.operand-read-later", 0.3):
        result += " + mine"
    if b.maybe("collective.used-by-one-rank", 0.15):  # which the other must take part in even so
        result = f"{result} if {rank} == {b.pick(0, 1)} else mine"
    b.note("graph")
    b.derive(t, result, t.range * Range(10), before="\n".join(lines))
