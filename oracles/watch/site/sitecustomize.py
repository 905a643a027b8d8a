"""Python runs this as it starts, in each process of a watched command. It may be any Python 3."""

import importlib.machinery
import importlib.util
import os
import sys


def _start() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    if os.environ.get("COMPILE_FUZZ_WATCH") and sys.version_info >= (3, 10):
        file = os.path.join(os.path.dirname(here), "startup.py")
        startup = importlib.util.spec_from_file_location("compile_fuzz_startup", file)
        assert startup is not None
        assert startup.loader is not None
        startup.loader.exec_module(module := importlib.util.module_from_spec(startup))
        module.prepare()
    hidden = importlib.machinery.PathFinder.find_spec("sitecustomize")  # the user's own
    if hidden is not None and hidden.loader is not None:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules["sitecustomize"])


_start()
