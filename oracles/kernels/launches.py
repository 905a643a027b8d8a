"""What the launches of a case show of its kernels: their blocks, precision and configs.

Reads the TTIR of what `JITFunction.run` gives (Triton 3.5 to 3.9).
"""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any
from unittest import mock

from triton.runtime.jit import JITFunction

from oracles.kernels.configs import taking_config

_RANGE = re.compile(r"tt\.make_range \{end = (\d+)")
_TF32 = re.compile(r"tt\.dot .*inputPrecision = tf32\b.* : tensor<[\dx]+xf32> \*")
_BUILT: set[str] = set()


class Launches:
    """Gathers over all the runs of one case."""

    def __init__(self, has_gpu: bool) -> None:
        self.kernels: set[str] = set()
        self.blocks: set[int] = set()
        self.uses_tf32 = False
        self.configs = 1
        """The most that one kernel has. Warps and stages make a difference only on a GPU."""
        self.described: dict[int, str] = {}
        """By its number, the config that each kernel with a choice took."""
        self.building_seconds = 0.0
        """The time of the launches that had to build their kernel first."""
        self._has_gpu = has_gpu

    @contextlib.contextmanager
    def watched(self, config: int, tunes: bool) -> Iterator[None]:
        """Run a block in which autotuners take this config."""
        stock = JITFunction.run

        def run(kernel: Any, *args: Any, **kwargs: Any) -> Any:
            self.kernels.add(kernel.fn.__name__)
            started = time.monotonic()
            if (built := stock(kernel, *args, **kwargs)) is not None:
                if built.hash not in _BUILT:
                    _BUILT.add(built.hash)
                    self.building_seconds += time.monotonic() - started
                text = built.asm["ttir"]
                text = text.decode() if isinstance(text, bytes) else text
                self.blocks.update(map(int, _RANGE.findall(text)))
                self.uses_tf32 |= bool(_TF32.search(text))
            return built

        with mock.patch.object(JITFunction, "run", run), taking_config(config, tunes) as taken:
            try:
                yield
            finally:
                self._note(config, taken)

    def _note(self, number: int, taken: list[tuple[str, Any, list[Any]]]) -> None:
        said = {}
        for kernel, chosen, configs in taken:
            if (count := len(set(map(self._text, configs)))) > 1:
                self.configs = max(self.configs, count)
                said[kernel] = f"{self._text(chosen)} in {kernel}"
        self.described[number] = " and ".join(said.values())

    def _text(self, config: Any) -> str:
        values = config.all_kwargs() if self._has_gpu else config.kwargs
        return ", ".join(f"{k}={v}" for k, v in values.items() if (k, v) != ("num_ctas", 1))
