"""Starts the watcher in a process of a watched command, once that has imported Dynamo.

Until then nothing of torch's is imported, so the job can still set the variables that torch reads.
"""

import atexit
import importlib.machinery
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def prepare() -> None:
    folder = Path(os.environ["COMPILE_FUZZ_WATCH"])
    if not (folder / "order.json").exists():  # the process has outlived the command
        return
    order = json.loads((folder / "order.json").read_text())
    if order["patches"] or order["script"]:
        _import_oracles()
        _guarded(folder, lambda: _apply_diffs(order["patches"]))
    sys.meta_path.insert(0, _AfterDynamo(lambda: _guarded(folder, lambda: _start(folder))))


class _AfterDynamo:
    """Acts after the first import of a part of torch that leaves Dynamo imported."""

    def __init__(self, action: Callable[[], None]) -> None:
        self._action, self._is_importing = action, False

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if self._is_importing or name.partition(".")[0] != "torch":
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, (f.find_spec(name, path, target) for f in others)), None)
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return spec
        execute = spec.loader.exec_module

        def exec_module(module: Any) -> None:
            self._is_importing = True
            try:
                execute(module)
            finally:
                self._is_importing = False
            if "torch._dynamo" in sys.modules and self in sys.meta_path:
                sys.meta_path.remove(self)
                self._action()

        vars(spec.loader)["exec_module"] = exec_module
        return spec


def _import_oracles() -> None:
    """Make `oracles` importable without its neighbours, among which may be another torch."""
    package = Path(__file__).resolve().parent.parent
    spec = importlib.util.spec_from_file_location("oracles", package / "__init__.py")
    assert spec is not None
    if (
        sys.modules.setdefault("oracles", importlib.util.module_from_spec(spec)).__file__
        != spec.origin
    ):
        raise ImportError("the job has a module of its own that is named oracles")


def _guarded(folder: Path, action: Callable[[], None]) -> None:
    """The job goes on if it cannot be watched, and the summary says why."""
    try:
        action()
    except Exception as error:
        said = f"{type(error).__name__}: {error}"
        report = {"python": sys.executable, "pid": os.getpid(), "graphs": [], "error": said}
        (partial := folder / f"{os.getpid()}.partial").write_text(json.dumps(report))
        partial.replace(folder / f"process-{os.getpid()}-error.json")


def _apply_diffs(patches: list[str]) -> None:
    from oracles import diffs

    if (chosen := list(filter(diffs.is_diff, map(Path, patches)))) and importlib.util.find_spec(
        "torch"
    ):
        diffs.install(diffs.patched_sources(chosen))


def _start(folder: Path) -> None:
    _import_oracles()
    from oracles.diffs import is_diff
    from oracles.probes import own_code
    from oracles.watch.report import Order

    order = Order.load(folder)
    patches = [patch for patch in order.patches if not is_diff(Path(patch))]
    if order.script:
        from oracles.sides import script_children

        script_children.set_up(order.script, patches)
    else:
        own_code.run_patches(patches)
    from oracles.watch.watcher import Watcher

    (watcher := Watcher(order, folder)).start()
    atexit.register(watcher.save)
