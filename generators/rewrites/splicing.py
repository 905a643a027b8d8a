"""The rewrite that grafts a piece of one case into another."""

import ast

from generators.builder import require
from generators.rewrites.observation import parse
from generators.rewrites.runs import any_run, is_straight
from generators.rewrites.subject import Kind, Subject, names_in, rewrite

_FITTED = '''
def fitted(t, shape, dtype):
    """As many of the elements as another shape has, from the start again if need be."""
    places = torch.arange(torch.Size(shape).numel(), device=t.device) % t.numel()
    return t.flatten()[places].view(shape).to(dtype)
'''


@rewrite(Kind.TENSORS, 1.5)
def splice(s: Subject) -> None:
    """A run of the other case works on this one's tensors, and its results are compared too."""
    require(s.donor)
    assert s.donor is not None
    donor = s.donor()
    run = any_run(donor)
    require(not donor.has_kernel and run.inputs and set(run.inputs) <= set(run.tensors))
    results = [name for name in run.outputs if name in run.tensors]
    require(results)
    functions = s.entry_functions()
    names = [n for n in s.compiled(ast.Name) if s.seen(n).tensor and s.function(n) in functions]
    place = s.choose(node for node in names if is_straight(s, node))
    arguments = []
    for name in run.inputs:
        wanted, own = run.tensors[name], s.tensor(place)
        alike = (len(own.shape), own.dtype) == (len(wanted.shape), wanted.dtype)
        if alike and (own.shape == wanted.shape or s.chance(0.5)):
            arguments.append(place.id)
        else:
            arguments.append(f"fitted({place.id}, {wanted.shape}, torch.{wanted.dtype})")
            s.define(_FITTED)
    graft, kept = s.name("graft"), s.name("grafted")
    detached = ", ".join(f"{name}.detach()" for name in results)  # or gradients would be left out
    definition = run.fill(f"def {graft}(INPUTS):\n    BODY\n    return [{detached}]")
    s.define(f"{_needed(s, donor, definition)}\n{kept} = []\n{definition}")
    s.insert(s.statement(place), f"{kept}.extend({graft}({', '.join(arguments)}))")


def _needed(s: Subject, donor: Subject, code: str) -> str:
    """The statements of the other module that the code depends on. No name may be taken here."""
    wanted, needed = names_in(parse(code), ast.Load), list[ast.stmt]()
    for statement in reversed(donor.tree.body):
        if _binds(statement) & wanted:
            needed.insert(0, statement)
            wanted |= names_in(statement, ast.Load)
    own = {name: ast.unparse(statement) for statement in s.tree.body for name in _binds(statement)}
    for statement in needed:
        source = ast.unparse(statement)
        require(all(own.get(name, source) == source for name in _binds(statement)))
    return "\n".join(map(ast.unparse, needed))


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return names_in(statement, ast.Store)
