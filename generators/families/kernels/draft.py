"""A Triton kernel and its launcher while they are being put together."""

from dataclasses import dataclass, field

from generators.values import Range, Shape, Tensor


@dataclass(frozen=True)
class Parameter:
    """A kernel parameter, and what the launcher passes for it."""

    name: str
    argument: str = ""
    """Empty if a default, a config or a heuristic supplies it."""
    annotation: str = ""
    default: str = ""
    by_keyword: bool = False

    def __str__(self) -> str:
        annotation = f": {self.annotation}" if self.annotation else ""
        equals = " = " if annotation else "="
        return f"{self.name}{annotation}{equals + self.default if self.default else ''}"


def constexpr(name: str, argument: str = "", default: str = "") -> Parameter:
    return Parameter(name, argument, "tl.constexpr", default, by_keyword=True)


@dataclass
class Kernel:
    """The kernel loads `v` from `src`, transforms it, and stores it to `out`.

    Whatever the block size, each element of `out` is written by one lane, from that lane's inputs.
    """

    source: Tensor
    shape: Shape
    """The result's."""
    values: Range
    """Of `v` so far."""
    parameters: list[Parameter] = field(default_factory=list)
    decorators: list[str] = field(default_factory=list)
    jit_options: list[str] = field(default_factory=list)
    preamble: list[str] = field(default_factory=list)
    """Lines of the kernel before it loads anything."""
    load: list[str] = field(default_factory=list)
    terms: list[str] = field(default_factory=list)
    store: list[str] = field(default_factory=list)
    index: str = "offs"
    """The offsets into `out`, masked by `mask`. Empty if `out` is a descriptor."""
    elementwise: bool = False
    """Whether `src` and `out` are contiguous and have the same offsets."""
    blocks: tuple[int, ...] = (16, 32, 64)
    grid: str = "(triton.cdiv(n, BLOCK),)"
    prepare: list[str] = field(default_factory=list)
    """Lines of the launcher before it makes `out`. They define `n`."""
    allocate: str = "out = torch.empty_like(src)"
    result: str = "out"
    inputs: dict[str, str] = field(default_factory=dict)
    """The launcher's parameters after `src`, and the values passed for them."""
    tuning_options: list[str] = field(default_factory=list)
    """What an autotuner needs so that its trial launches leave no trace."""
    tunable: bool = True
    any_dtype: bool = True
    in_place: bool = False
    positional: bool = False
    """Whether no plain argument may go by keyword, as when a hook looks for `n` by position."""
    changes: bool = False
    """Whether the launcher reads a global that changes. An operator's body is not guarded."""

    def has(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self.parameters)

    def set(self, parameter: Parameter) -> None:
        """Replace the parameter of that name."""
        self.parameters = [parameter if p.name == parameter.name else p for p in self.parameters]
