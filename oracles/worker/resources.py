"""How many workers this machine, or the container on it, has room for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

_MEMORY_PER_JOB = 3 << 29


def default_jobs(gpu_memory: int | None, root: Path = Path("/")) -> int:
    """A job for each core, with some left for the controller, as far as memory goes."""
    cores = len(os.sched_getaffinity(0))
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for group in _control_groups(root):
        for quota in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
            if len(share := _numbers(group, *quota)) == 2:
                cores = min(cores, -(-share[0] // share[1]))
        limits = _numbers(group, "memory.max", "memory.high", "memory.limit_in_bytes")
        memory = min([memory, *limits])
    if gpu_memory is not None:
        memory = min(memory, gpu_memory // 2)  # a job may have a reference worker too
    return max(1, min(cores - cores // 8, memory // _MEMORY_PER_JOB))


def free_host_memory(root: Path = Path("/")) -> int:
    """The bytes that this process could take before Linux, or its container, ends it."""
    found = re.search(r"MemAvailable: *(\d+)", _text(root / "proc/meminfo"))
    free = (
        [int(found[1]) << 10]
        if found
        else [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    )
    for group in _control_groups(root):
        used = re.search(r"^(?:anon|total_rss) (\d+)", _text(group / "memory.stat"), re.M)
        limits = _numbers(group, "memory.max", "memory.limit_in_bytes")
        free += [limit - int(used[1] if used else 0) for limit in limits]
    return min(free)


def _control_groups(root: Path) -> Iterator[Path]:
    """The folders of this process's cgroups (version 1 or 2) and of the groups above them."""
    yield root / "sys/fs/cgroup"
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        yield from (root / "sys/fs/cgroup" / controllers / group for group in (own, *own.parents))


def _numbers(group: Path, *names: str) -> list[int]:
    """The limits in these files. No limit is written as `max` or `-1`."""
    return [int(word) for name in names for word in _text(group / name).split() if word.isdigit()]


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
