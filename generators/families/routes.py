"""Which way a program is compiled, and the choices on that way. They end in its `FUZZ` hints."""

from generators.builder import Builder
from generators.choices import Choices
from generators.inductor_options import Device

EXPORTING = "export", "aoti"
_KERNELS = "triton", "prune"
_NOT_ROUTED = "guards", "ranks", "cuda-graphs", "streams", "huge"
"""Families whose subject an exported program lacks by design, and no cache has a part in."""
_SHARES = {
    Device.EMULATED: {"export": 5.0, "warm-cache": 1.5},
    Device.CPU: {"export": 5.0, "warm-cache": 1.0, "aoti": 1.0},
    Device.CUDA: {"export": 5.0, "warm-cache": 1.0, "aoti": 0.5},
}
"""Percentages of the default programs. They go by cost: on a GPU, an export takes a worker about
2 s, a warm cache 8 s and a package 11 s."""
_OF_PACKAGES = {
    "runtime-folding": "aot_inductor.use_runtime_constant_folding",
    "memory-planning": "memory_planning",
}


def drawn_route(key: str, device: Device) -> str:
    """The route of a default campaign's program."""
    shares = _SHARES[device] | {"compile": 100 - sum(_SHARES[device].values())}
    return Choices(key, frozenset()).ranked("route", [*shares.items()])[0]


def focus_on(route: str, focus: tuple[str, ...], device: Device) -> tuple[str, ...]:
    """The families that suit the route, or all of them if none does."""
    unfit = [*_NOT_ROUTED, *_KERNELS * (route == "aoti" and device is not Device.CUDA)]
    return tuple(family for family in focus if family not in unfit or route == "compile") or focus


def hints(b: Builder) -> dict[str, object]:
    """A muted route leaves an ordinary program."""
    route, given = b.frame.route, dict[str, object]()
    if b.has("ranks"):
        given["ranks"] = 2
    if route == "compile" or not b.use(f"route.{route}"):
        return given
    given["route"] = route
    if route not in EXPORTING:
        return given | ({"artifacts": True} if b.maybe("cache.artifacts", 0.35) else {})
    # Only Dynamo sees the launch of a kernel, and a saved program cannot hold one.
    launches = any(".jit" in step.code for step in b.draft.steps)
    if launches or (not b.has("breaks") and b.maybe("export.strict", 0.3)):
        given["strict"] = True
    if launches or not b.maybe("export.saved", 0.6 if route == "export" else 0.2):
        given["saved"] = False
    tables = {name: name for name in ("none", "core", "functional")}
    if route == "export" and (table := b.variant("export.decomposed", tables, 0.9)) != "core":
        given["decompositions"] = table
    return given


def of_export(b: Builder) -> tuple[str, ...]:
    """The keyword arguments of `compile` that the routes which export heed, as source."""
    changes = b.draft.traits & {"sizes vary", "symbolic"}
    keywords = ["dynamic=True"] * b.maybe("option.dynamic", 0.7 if changes else 0.35)
    usable = _OF_PACKAGES if b.frame.route == "aoti" else {}
    if chosen := [f'"{key}": True' for n, key in usable.items() if b.maybe(f"aoti.{n}", 0.15)]:
        keywords.append(f"options={{{', '.join(chosen)}}}")
    return tuple(keywords)
