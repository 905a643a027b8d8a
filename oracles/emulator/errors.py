"""The two ways in which an emulated launch fails."""


class EmulatorLimit(Exception):
    """The kernel needs something that the emulator lacks. Never a finding."""


class KernelFault(RuntimeError):
    """The kernel did what traps on a GPU: a stray access or a failed device assertion."""
