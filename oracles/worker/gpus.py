"""What can be known of the GPUs without opening one: workers are forked from here."""

import os
import re
import subprocess
import sys
from collections.abc import Mapping

_CUDA, _HIP = "CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"
_ASK_DRIVER = "nvidia-smi", "--query-gpu=index,uuid,memory.free", "--format=csv,noheader,nounits"
_ASK_TORCH = (
    "import torch\n"
    "print(min(torch.cuda.mem_get_info(n)[0] for n in range(torch.cuda.device_count())))"
)
_FAULT = re.compile(
    r"(?i)(?:CUDA|HIP)(?:]| error| driver error): .*?(an illegal memory access"
    r"|an illegal instruction|misaligned address|device-side assert|unspecified launch failure)"
)
_SHORTAGE = re.compile(
    r"out of memory\. Tried to allocate ([\d.]+) (\w+)\. .*? total capacity of ([\d.]+) GiB"
)


def shortage_in(text: str) -> str | None:
    """The lack of GPU memory that an error tells of, unless it asked for more than the GPU has.

    Other workers hold memory too, so only such a request is sure to be the case's own failure.
    """
    found = _SHORTAGE.search(text)
    if not found or (found[2] == "GiB" and float(found[1]) > float(found[3])):
        return None
    return f"does not fit into the GPU's memory: it could not get {found[1]} {found[2]} more"


def fault_in(text: str) -> str | None:
    """The fault of a kernel that a traceback tells of. No later call in that process can work."""
    found = _FAULT.search(text)
    return f"a kernel faulted on the GPU: {found[1]}" if found else None


def only(number: int, count: int, rocm: bool, environment: Mapping[str, str]) -> dict[str, str]:
    """The variables that leave a worker one of the `count` visible GPUs, taken in turn.

    On ROCm, `ROCR_VISIBLE_DEVICES` filters first, and the other two count within what it leaves.
    """
    if count <= 1:
        return {}
    heeded = (_HIP, _CUDA) if rocm else (_CUDA,)
    given = [variable for variable in heeded if environment.get(variable)]
    names = environment[given[0]].split(",") if given else range(count)
    return dict.fromkeys(given or heeded[:1], str(names[number % count]).strip())


def free_memory(count: int, rocm: bool) -> int | None:
    """Bytes that workers can have if they are spread evenly over the visible GPUs."""
    least = (None if rocm else _least_by_driver(count)) or _least_by_torch()
    return None if least is None else least * count


def _least_by_driver(count: int) -> int | None:
    """Quick, but `nvidia-smi` lists hidden GPUs too, and knows nothing of MIG instances."""
    rows = [line.split(", ") for line in _output(*_ASK_DRIVER).splitlines()]
    visible = os.environ.get(_CUDA)
    names = [name.strip() for name in visible.split(",")] if visible else map(str, range(count))
    free = [
        int(row[2]) << 20
        for name in list(names)[:count]
        for row in rows
        if len(row) == 3 and (row[0] == name or row[1].startswith(name)) and row[2].isdigit()
    ]
    return min(free) if len(free) == count else None


def _least_by_torch() -> int | None:
    said = _output(sys.executable, "-c", _ASK_TORCH).split()
    return int(said[-1]) if said and said[-1].isdigit() else None


def _output(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, check=True, text=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""
    return done.stdout
