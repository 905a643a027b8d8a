"""The faults that the benchmarks plant in torch 2.11.0, read from the folder `faults`.

| group | where | what |
|---|---|---|
| `seen`, `unseen` | `edits.json` | slips in the compiler's core, three for each of eight areas |
| `dynamo` | `edits.json` | slips in Dynamo's guards, variables and side effects |
| `kernels` | `*.py` | run-time patches to the handling of users' kernels |
| `tuned-`, `untuned-` | `mutants.json` | from `benchmarks.mutants`, each `silent` or `loud` |

The core's faults were chosen from torch's source without a look at the generators, and split into
halves at random within each area. Both halves have been read since, so only the `untuned` mutants
are a fair test, for as long as those who change the generators do not read them.

Each of `edits.json` has a case in `witnesses` that fails only with it, on the emulated device.
"""

import ast
import json
from dataclasses import dataclass
from pathlib import Path

from benchmarks.edited_install import Edit
from oracles import syntax
from oracles.diffs import is_diff

FOLDER = Path(__file__).resolve().parent / "faults"
GROUPS: tuple[str, ...] = "seen", "unseen", "dynamo", "kernels", "tuned-silent", "tuned-loud"
GROUPS += "untuned-silent", "untuned-loud"


@dataclass(frozen=True)
class Fault:
    name: str
    group: str
    area: str
    description: str


@dataclass(frozen=True)
class EditFault(Fault):
    """A slip in one function of torch's source."""

    edit: Edit

    @property
    def witness(self) -> Path:
        return FOLDER / "witnesses" / f"{self.name}.py"


@dataclass(frozen=True)
class PatchFault(Fault):
    """A file for `--patch`."""

    patch: Path


def edit_faults(file: str = "edits.json") -> list[EditFault]:
    records = json.loads((FOLDER / file).read_text(encoding="utf-8"))
    return [EditFault(**record | {"edit": Edit(**record["edit"])}) for record in records]


def patch_faults() -> list[PatchFault]:
    paths = sorted(FOLDER.glob("*.py"))
    return [patch_fault(path, "kernels", area=path.stem.partition("_")[0]) for path in paths]


def bundled() -> list[EditFault | PatchFault]:
    return [*edit_faults(), *patch_faults(), *edit_faults("mutants.json")]


def patch_fault(path: Path, group: str, area: str) -> PatchFault:
    """The fault that a patch file plants, described by its docstring."""
    if is_diff(path):
        return PatchFault(path.stem, group, area, "a diff", path)
    docstring = ast.get_docstring(syntax.parse(path.read_text(encoding="utf-8"))) or ""
    return PatchFault(path.stem, group, area, docstring.partition("\n")[0], path)
