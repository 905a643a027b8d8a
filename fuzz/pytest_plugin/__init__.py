"""Campaigns and corpus replay as pytest items.

`compile_fuzz_entry` loads this module when the command line asks for a campaign or a replay.
"""

import sys

import pytest

from fuzz.cli.options import OPTIONS
from fuzz.pytest_plugin import rootdir

_REPLAY = {"action": "append", "metavar": "DIR", "help": "one test for each entry of this corpus"}
_KERNEL = {
    "action": "append",
    "metavar": "FILE",
    "help": "one test for each operation of this file",
}
_STARTING = {"replay": _REPLAY, "kernel": _KERNEL}
_OPTIONS = {f"--fuzz-{name}": spec for name, spec in (OPTIONS | _STARTING).items()}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Values stay text here, since xdist sends them to its workers."""
    group = parser.getgroup("fuzz", "compile-fuzz")
    for flag, spec in _OPTIONS.items():
        kept = {key: spec[key] for key in ("action", "metavar", "help", "choices") if key in spec}
        group.addoption(flag, **kept)


def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    """Undo what pytest made of our options' values before it knew the options."""
    early_config.known_args_namespace.file_or_dir = parser.parse_known_args(args).file_or_dir
    with_values = [flag for flag, spec in _OPTIONS.items() if spec.get("action") != "store_true"]
    rootdir.restart_if_misread(early_config, args, with_values)


def pytest_configure(config: pytest.Config) -> None:
    if any(config.getoption(f"fuzz_{name}") for name in ("programs", *_STARTING)):
        _check_platform(config)
        from fuzz.pytest_plugin import controller

        controller.start(config)
    elif given := [name for name in OPTIONS if config.getoption(f"--fuzz-{name}")]:
        raise pytest.UsageError(f"--fuzz-{given[0]} needs --fuzz-programs or --fuzz-replay")


def _check_platform(config: pytest.Config) -> None:
    """macOS can control workers on other machines, but it cannot run any."""
    from oracles.target import LINUX_ONLY

    remote = any(not spec.endswith("popen") for spec in config.getoption("tx", []))
    if sys.platform == "win32" or (sys.platform != "linux" and not remote):
        raise pytest.UsageError(LINUX_ONLY)
