"""Keeps the values of `--fuzz-` options from moving pytest's rootdir.

pytest picks its rootdir and its configuration file before it loads any plugin. It takes the PATH of
`--fuzz-patch PATH` for a test to run, and may settle in another project. The only cure is to start
pytest again, with `--fuzz-patch=PATH`.
"""

import os
import shlex
from collections.abc import Collection, Sequence

import pytest


class Restart:
    """Runs pytest again in place of a session that has misread its arguments."""

    def __init__(self, args: list[str], addopts: list[str]) -> None:
        self._args, self._addopts = args, addopts

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> int:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTEST_ADDOPTS", shlex.join(self._addopts))
            return pytest.main(self._args, list(config.invocation_params.plugins or ()))


def restart_if_misread(config: pytest.Config, args: list[str], options: Collection[str]) -> None:
    """Arrange a restart if one of these options has a path as a word of its own."""
    given = list(config.invocation_params.args), shlex.split(os.environ.get("PYTEST_ADDOPTS", ""))
    joined = _joined(given[0], options), _joined(given[1], options)
    if joined != given and "PYTEST_XDIST_WORKER" not in os.environ:
        config.pluginmanager.register(Restart(*joined))
        config.known_args_namespace.noconftest = True
        args.clear()


def _joined(words: Sequence[str], options: Collection[str]) -> list[str]:
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in options and os.path.exists(word):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
