"""How long and how large a worker's jobs may be."""

from dataclasses import dataclass

from oracles.worker.resources import free_host_memory

START_SECONDS = 300
"""For a zygote or a worker to answer for the first time."""
_SCRIPT_SECONDS = 900


class Cancelled(Exception):
    """The work was called off, by a signal or because its time ran out."""


@dataclass(frozen=True)
class Limits:
    """What one side of a case may use before its worker is killed."""

    seconds: float = 60.0
    memory: int = 4 << 30
    """Bytes of resident memory beyond what the worker started with."""
    script_seconds: float | None = None
    script_memory: int | None = None
    """Those for a script, which may be a real model, if they are others."""

    @classmethod
    def given(cls, seconds: float | None, memory: int | None = None) -> "Limits":
        """What a user asks for holds for scripts too. Otherwise they get far more."""
        for_script = seconds or _SCRIPT_SECONDS, memory or free_host_memory() * 3 // 4
        return cls(seconds or cls.seconds, memory or cls.memory, *for_script)

    def for_script(self) -> "Limits":
        return Limits(self.script_seconds or self.seconds, self.script_memory or self.memory)
