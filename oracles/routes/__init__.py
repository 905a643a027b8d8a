"""The ways to compile. A route owns its stages, and the liberties that it may take."""

from oracles.routes.compilation import Compilation
from oracles.routes.export import AheadOfTime, Export
from oracles.routes.torch_compile import TorchCompile
from oracles.routes.warm_cache import WarmCache

ROUTES: dict[str, type[Compilation]] = {
    "compile": TorchCompile,
    "export": Export,
    "aoti": AheadOfTime,
    "warm-cache": WarmCache,
}
"""By the name in a `Route`, or in a case's hints."""
