"""Where a failure arises, and what cures it."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class Site:
    """Where one call in a captured graph came from. Any part that is not known is None."""

    line: int | None = None
    module: str | None = None
    module_type: str | None = None
    operator: str | None = None


@dataclass(frozen=True)
class Cause:
    """Any part that is not known is None or empty."""

    line: int | None = None
    """The line of the case at which results first differ, or the compiler raises."""
    module: str | None = None
    """The path of the `nn.Module` that was running, such as `layers.0.mlp.act_fn`."""
    operator: str | None = None
    """Such as `aten.silu`."""
    subsystem: str | None = None
    """The pass, decomposition, lowering or option, or else the part of the compiler."""
    functions: tuple[str, ...] = ()
    """Suspects, likeliest first, each as `torch/_inductor/lowering.py:var_mean_helper_`."""
    workaround: str | None = None
    """What a user can do about it. The case has passed with it."""
    cure: tuple[str, ...] = ()
    """The switches under which the case passes."""
    ambiguous: bool = False
    """Whether other switches of the same kind cure it too, so that this one may only hide it."""
    module_type: str | None = None

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"functions": list(self.functions), "cure": list(self.cure)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Cause":
        parsed: dict[str, Any] = {n: tuple(data.get(n) or ()) for n in ("functions", "cure")}
        return cls(**data | parsed)
