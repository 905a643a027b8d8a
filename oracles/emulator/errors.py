"""The ways in which an emulated launch fails."""


class EmulatorLimit(Exception):
    """The kernel needs something that the emulator lacks. Never a finding."""


class KernelFault(RuntimeError):
    """The kernel did what traps on a GPU: a stray access or a failed device assertion."""


class OffsetOverflow(KernelFault):
    """A stray access in a sampled launch, after a number that did not fit into 32 bits."""


class OutOfBounds(Exception):
    """An access outside every argument's storage. The launcher turns it into a `KernelFault`."""

    line: int | None = None
    """In the kernel's file."""
