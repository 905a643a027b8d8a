"""The ways to compile. A route owns its stages, and the liberties that it may take."""

from oracles.routes.compilation import Compilation
from oracles.routes.torch_compile import TorchCompile

ROUTES: dict[str, type[Compilation]] = {"compile": TorchCompile}
"""By the name in a `Route`."""
