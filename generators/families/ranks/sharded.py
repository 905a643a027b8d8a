"""A tensor graph whose arguments are DTensors. The caller gathers whatever it gives."""

from dataclasses import replace

from generators.builder import Builder
from generators.choices import uniform
from generators.families.graphs import statements
from generators.families.graphs.subclasses import Conversion
from generators.features import statement
from generators.model import Place
from generators.tensors.model import Request, Role, Sketch, Style, Value, least

_GROUPS = {"pointwise": 18, "activations": 6, "reductions": 14, "products": 12, "norms": 4}
_GROUPS |= {"views": 16, "copies": 8, "writes": 6, "casts": 2, "indexing": 2, "placements": 12}
_STYLE = Style((7, 4, 10), tuple(_GROUPS.items()), gradients=0.45, varying=0.15, long=0.03)


def mesh_of(b: Builder) -> str:
    """The name of a mesh of both ranks."""
    b.note("ranks")
    b.emit(Place.SETUP, f"{(mesh := b.name('mesh'))} = init_device_mesh(device, (2,))", mesh)
    return mesh


@statement("ranks", 0)
def sharded_graph(b: Builder) -> None:
    mesh, key = mesh_of(b), b.ask("placements")

    def converted(sketch: Sketch, mesh: str = mesh) -> Conversion:
        arguments = (sketch.values[g.name] for g in sketch.givens if g.role is Role.ARGUMENT)
        return Conversion(
            layer=f"distribute_module({{}}, {mesh})",
            gradients=f", kind=lambda grad: distribute_tensor(grad, {mesh})",
            by_name={
                value.name: f"distribute_tensor({{}}, {mesh}, [{_placement(value, key)}])"
                for value in arguments
            },
        )

    def fit(request: Request, lines: frozenset[int], features: frozenset[str]) -> Sketch:
        from generators.tensors import sharding  # imports torch

        return sharding.regrow(request, lines, features, lambda sketch: converted(sketch, "mesh"))

    first = len(b.draft.steps)
    statements.add_graph(b, _STYLE, fit=fit, convert=converted)
    if b.maybe("dtensor.unbacked-sizes", 0.06):
        _mark_unbacked(b, first)


def _placement(value: Value, key: str) -> str:
    """Integers are often indices, which must stay whole."""
    draw = uniform(f"{key}/{value.name}")
    dims = [dim for dim, size in enumerate(value.shape) if least(size) > 1]
    if value.kind != "f" or not dims or not value.count or draw > 0.7:
        return "Replicate()"
    return f"Shard({dims[int(draw / 0.7 * len(dims))]})"


def _mark_unbacked(b: Builder, first: int) -> None:
    """Each size of the first sharded argument, wherever that is made."""
    steps = b.draft.steps
    made = (s for s in steps[first:] if s.place is Place.ARGUMENT and "Shard(" in s.code)
    name = next((step.defines[0] for step in made), None)
    marks = f"\ntorch._dynamo.decorators.mark_unbacked({name}, [*range({name}.dim())])"
    for at, step in enumerate(steps):
        if step.place in (Place.ARGUMENT, Place.CHANGE) and step.code.startswith(f"{name} = "):
            steps[at] = replace(step, code=step.code + marks)
