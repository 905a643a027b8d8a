"""Makes each of Triton's autotuners take a chosen config, with no timing.

Uses `Autotuner` (Triton 3.5 to 3.9). A script that depends on a config carries a copy, so this
imports nothing from the project.
"""

import contextlib
from collections.abc import Iterator
from typing import Any
from unittest import mock

from triton.runtime.autotuner import Autotuner


@contextlib.contextmanager
def taking_config(number: int, tunes: bool = False) -> Iterator[list[tuple[str, Any, list[Any]]]]:
    """Collects each launch's kernel, its config, and all the configs that survived pruning.

    Those with other arguments count first, and then those that differ only in warps or stages.
    With `tunes`, a trial launch comes before the real one, as on an autotuner's first call. Only
    config 1 has another config's trial, since building two kernels for each would take too long.
    """
    stock, taken = Autotuner.run, []

    def run(tuner: Any, *args: Any, **kwargs: Any) -> Any:
        tuner.nargs = named = dict(zip(tuner.arg_names, args, strict=False))
        configs = list(tuner.prune_configs(kwargs) if len(tuner.configs) > 1 else tuner.configs)
        if not configs:
            raise NotImplementedError("no config survives pruning")
        first = {repr(config.kwargs): config for config in reversed(configs)}
        configs.sort(key=lambda config: first[repr(config.kwargs)] is not config)
        chosen = configs[number % len(configs)]
        taken.append((tuner.base_fn.__name__, chosen, configs))
        if tunes and len(configs) > 1:
            with mock.patch.dict(vars(tuner), do_bench=lambda launch, **_: launch()):
                tuner._bench(*args, config=configs[0] if number == 1 else chosen, **kwargs)
            tuner.pre_hook(named | kwargs | chosen.all_kwargs(), reset_only=True)
        with mock.patch.object(tuner, "configs", [chosen]):
            return stock(tuner, *args, **kwargs)

    with mock.patch.object(Autotuner, "run", run):
        yield taken
