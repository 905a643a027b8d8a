"""Campaigns and corpus replay as pytest items.

pytest loads this module in every project that has the package. It adds options, and imports the
rest only when one of them asks for work.
"""

import pytest

from fuzz.cli.options import OPTIONS

_REPLAY = {"action": "append", "metavar": "DIR", "help": "one test for each entry of this corpus"}


def pytest_addoption(parser: pytest.Parser) -> None:
    """Values stay text here, since xdist sends them to its workers."""
    group = parser.getgroup("fuzz", "compile-fuzz")
    for name, spec in (OPTIONS | {"replay": _REPLAY}).items():
        kept = {key: spec[key] for key in ("action", "metavar", "help", "choices") if key in spec}
        group.addoption(f"--fuzz-{name}", **kept)


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("fuzz_programs") or config.getoption("fuzz_replay"):
        from fuzz.pytest_plugin import controller

        controller.start(config)
    elif given := [name for name in OPTIONS if config.getoption(f"--fuzz-{name}")]:
        raise pytest.UsageError(f"--fuzz-{given[0]} needs --fuzz-programs or --fuzz-replay")
