"""Turns a literal of a line into an argument that changes between calls.

Dynamo then traces the line again with a symbolic number, as it does for a position in a cache, a
temperature or a learning rate. The line is vetted with the number of each call, like any other.
"""

import re
from dataclasses import replace

from generators.builder import require
from generators.tensors.model import Given, Line, Role, Suffix, Traits
from generators.tensors.scene import Scene

_LITERAL = re.compile(r"(?<![\w.\"'])(?:(?<![\w)\]])-)?\d+(\.\d+|(?=e))?(e-?\d+)?(?![\w.\"'])")
# Their numbers keep writes apart, or a line from being random, and running it would not show that.
_CHOSEN_WITH_CARE = re.compile(r"as_strided|\.tensor\(|dropout|attention|unpool|jagged|operator.*:")
_APPROXIMATED = re.compile(r"\*\*|pow| / ")
"""With a literal these may be exact, and with a symbolic number they are not."""
_FLOATS_FIRST = 4


def with_changing_number(scene: Scene, line: Line) -> Line:
    """The line with one literal replaced by a new argument."""
    require(scene.calls > 1 and not line.traits.final and not _CHOSEN_WITH_CARE.search(line.code))
    literals = _LITERAL.finditer(line.code)
    found = scene.weighted({n: _FLOATS_FIRST if n[1] or n[2] else 1 for n in literals})
    traits = line.traits
    if _APPROXIMATED.search(line.code):
        require(not traits.jumps)
        traits |= Traits()
    if is_float := found[1] or found[2]:
        steps = [" * 2", " / 2", " * 1.5"] if float(found[0]) else [" + 0.5", " + 1"]
    else:
        steps = [" - 1", " - 2"] if found[0].startswith("-") else [" + 1", " + 2", " - 1"]
    scene.random.shuffle(steps)
    suffixes: list[Suffix] = [("number.changing", ("", *steps * scene.calls)[: scene.calls])]
    if scene.chance(
        0.25 if is_float else 0.04
    ):  # as from `np.sqrt`, which Dynamo traces as a tensor
        suffixes.append(("number.numpy", " + np.float64(0)" if is_float else " + np.int64(0)"))
    name = scene.name("number")
    scene.graph.declare(Given(name, Role.UNMEASURED, (found[0],), tuple(suffixes)))
    code = line.code[: found.start()] + name + line.code[found.end() :]
    return replace(line, code=code, traits=traits)
