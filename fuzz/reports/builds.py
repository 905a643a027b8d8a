"""What an entry's records say: since which release it fails, and on which devices."""

from collections.abc import Iterable

from corpus import Entry, Record
from oracles.target import Device

HEADERS = "torch", "Triton", "Python", "device", "verdict"


def rows(entry: Entry) -> list[list[str]]:
    return [
        [" + ".join([r.torch, *r.patches]), r.triton, r.python, r.device, r.verdict]
        for r in entry.records
    ]


def patches(entry: Entry) -> list[str]:
    """The names of the patches without which it is not known to fail."""
    failing = [record for record in entry.records if record.fails]
    needed = min((record.patches for record in failing), key=len, default=[])
    return [patch.rpartition(":")[0] for patch in needed]


def device(entry: Entry) -> Device:
    """The most common hardware on which the case fails: a CPU before a GPU."""
    failing = {record.device for record in entry.records if record.fails}
    return next((d for d in (Device.CPU, Device.EMULATED, Device.CUDA) if d in failing), Device.CPU)


def needs_cpp_backend(entry: Entry) -> bool:
    """Whether it fails under `--device cpu` alone."""
    return {record.device for record in entry.records if record.fails} == {Device.CPU}


def regression(entry: Entry) -> tuple[Record, Record] | None:
    """The last release that passes and the first that fails from then on, on one device.

    Where devices disagree, the earliest failure holds. A failure on another device that is no
    later than that pass shows an older bug.
    """
    records = sorted((r for r in entry.records if not r.patches), key=lambda r: r.build[0])
    found = []
    for passing in (record for record in records if record.verdict == "pass"):
        same_device = [record for record in records if record.device == passing.device]
        later = [r for r in same_device if r.build[0] > passing.build[0]]
        is_sure = not any(r.fails and r.build[0] == passing.build[0] for r in records)
        if is_sure and later and all(record.fails for record in later):
            found.append((passing, later[0]))
    return min(found, key=lambda pair: pair[1].build[0], default=None)


def failing_releases(entry: Entry) -> list[str]:
    return _releases(record for record in entry.records if record.fails)


def fixed_in(entry: Entry) -> str | None:
    """The first release that passes after the last failure, on a device that failed."""
    records = [record for record in entry.records if not record.patches]
    failing = [record for record in records if record.fails]
    last = max((record.build[0] for record in failing), default=None)
    devices = {record.device for record in failing}
    later = [r for r in records if last and r.build[0] > last and r.device in devices]
    return next(iter(_releases(record for record in later if record.verdict == "pass")), None)


def passes_on(entry: Entry) -> list[str]:
    """The real devices on which it passes with a build that has the bug on another device."""
    faulty = {(record.release, *record.patches) for record in entry.records if record.fails}
    passing = [
        r for r in entry.records if r.verdict == "pass" and (r.release, *r.patches) in faulty
    ]
    return sorted({record.device for record in passing} - {"emulated", *entry.confirmed_on})


def _releases(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(r.release for r in sorted(records, key=lambda r: r.build[0])))
