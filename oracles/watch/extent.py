"""What ran outside any graph: the places where graphs broke, and the modules that none took in.

Uses the statistics of Dynamo's `Unsupported`, and `OptimizeContext` (torch 2.9 to 2.16).
"""

import re
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from torch._dynamo import eval_frame, exc


class Extent:
    """That of one process's compilation."""

    def __init__(self) -> None:
        self._breaks: dict[object, str] = {}
        self._roots: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()
        self._covered: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()
        self._outside: dict[int, list[str]] = {}
        """By root, since a job may let go of its model before it ends."""

    def breaks(self) -> list[str]:
        """Each as `FILE:LINE: REASON`."""
        return list(dict.fromkeys(self._breaks.values()))

    def outside(self) -> list[str]:
        """The largest modules, in a model that has run, whose parameters no graph has taken."""
        for root in list(self._roots):
            if any(part in self._covered for part in root.modules()):
                self._outside[id(root)] = list(self._uncovered(root, ""))
        return [path for paths in self._outside.values() for path in paths]

    def cover(self, inputs: Sequence[Any]) -> None:
        """Note the inputs of a new graph. A sharded module has these parameters only as it runs."""
        given = set(map(id, inputs))
        for part in (part for root in list(self._roots) for part in root.modules()):
            if given.intersection(map(id, part._parameters.values())):
                self._covered.add(part)

    def _uncovered(self, module: torch.nn.Module, path: str) -> Iterator[str]:
        if any(part in self._covered for part in module.modules()):
            for name, child in module.named_children():
                yield from self._uncovered(child, f"{path}.{name}".lstrip("."))
        elif any(True for _ in module.parameters()):
            yield path

    @staticmethod
    def hook(current: Callable[[], "Extent | None"]) -> None:
        add, remove = exc.Unsupported.add_to_stats, exc.Unsupported.remove_from_stats
        wrap = eval_frame._TorchDynamoContext.__call__

        def adding(error: Any, *args: Any, **kwargs: Any) -> None:
            add(error, *args, **kwargs)
            if (extent := current()) and (said := _described(error)):
                extent._breaks[vars(error).setdefault("watch_key", object())] = said

        def removing(error: Any) -> None:
            remove(error)
            if extent := current():
                extent._breaks.pop(vars(error).get("watch_key"), None)

        def wrapping(context: Any, compiled: Any) -> Any:
            root = getattr(compiled, "__self__", compiled)
            is_model = isinstance(root, torch.nn.Module) and type(root).__hash__ is not None
            if (
                is_model
                and isinstance(context, eval_frame.OptimizeContext)
                and (extent := current())
            ):
                extent._roots.add(root)
            return wrap(context, compiled)

        exc.Unsupported.add_to_stats, exc.Unsupported.remove_from_stats = adding, removing
        eval_frame._TorchDynamoContext.__call__ = wrapping


def _described(error: Any) -> str:
    stack, torchs = error.real_stack or [], f"{torch.__path__[0]}/"
    own = [frame for frame in stack if not frame.filename.startswith(torchs)] or stack
    reason = error.msg.strip().partition("\n")[0][:120]
    if not own:  # as at the recompile limit
        return reason if "recompile" in reason.lower() else ""
    place = re.sub(r"^case_\w{12}\.py:", "line ", f"{Path(own[-1].filename).name}:{own[-1].lineno}")
    return f"{place}: {reason}"
