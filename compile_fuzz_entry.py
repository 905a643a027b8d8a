"""Where pytest and the `compile-fuzz` command enter the project.

pytest loads this module in every project on the machine, and any of them may have a `fuzz` package
of its own. So it imports nothing of ours until a campaign or a replay is asked for.
"""

import importlib
import importlib.util
import os
import sys
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pytest

_HOME = os.path.dirname(os.path.abspath(__file__))
_STARTING_OPTIONS = {"--fuzz-programs", "--fuzz-replay", "--fuzz-kernel"}


def main() -> int:
    """The `compile-fuzz` command."""
    status: int = _import_ours("fuzz.__main__").main()
    return status


def pytest_load_initial_conftests(
    early_config: "pytest.Config", parser: "pytest.Parser", args: list[str]
) -> None:
    """Load the real plugin if the command line has a use for it."""
    known, unknown = parser.parse_known_and_unknown_args(args)
    flags = [word.partition("=")[0] for word in unknown if word.startswith("--fuzz-")]
    if _STARTING_OPTIONS.intersection(flags) or (known.help and not _is_shadowed()):
        if _is_shadowed() and "fuzz" in sys.modules:
            import pytest

            raise pytest.UsageError("another plugin has imported a package named fuzz")
        plugin = _import_ours("fuzz.pytest_plugin")
        if not early_config.pluginmanager.is_registered(plugin):
            early_config.pluginmanager.register(plugin, "compile-fuzz")
            plugin.pytest_load_initial_conftests(early_config, parser, args)
    elif flags:  # pytest prints this only if no conftest.py declares the option as its own
        parser.extra_info["compile-fuzz"] = f"{flags[0]} needs --fuzz-programs or --fuzz-replay"


def _is_shadowed() -> bool:
    """Whether `import fuzz` would give something else than the package beside this file."""
    spec = importlib.util.find_spec("fuzz")
    ours = os.path.join(_HOME, "fuzz", "__init__.py")
    return not (spec and spec.origin and os.path.samefile(spec.origin, ours))


def _import_ours(name: str) -> ModuleType:
    sys.path.insert(0, _HOME)
    try:
        importlib.import_module("fuzz")
    finally:
        sys.path.remove(_HOME)
    return importlib.import_module(name)
