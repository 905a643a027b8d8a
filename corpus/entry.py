"""An entry: one finding's record, as `entry.json` holds it."""

import json
import re
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import msgspec

FORMAT = 1

_VERDICTS = {"pass", "wrong", "crash", "graph-break", "timeout", "flaky", "invalid", "skipped"}


class DamagedEntry(ValueError):
    """The text is no entry that this version can read. The message says why."""


@dataclass(frozen=True)
class Record:
    """How the case fared on one build and device."""

    torch: str
    device: str
    verdict: str
    signature: str = ""
    triton: str = ""
    python: str = ""
    patches: list[str] = field(default_factory=list)
    time: float = 0.0
    """When, in seconds since the epoch. The later of two records of one build and Python holds."""

    @property
    def fails(self) -> bool:
        return self.verdict not in ("pass", "invalid", "skipped")

    @property
    def release(self) -> str:
        """The version without its hardware, as in `+cu130`. A source build keeps its `+git`."""
        return re.sub(r"\+(cpu|xpu|cu\d+|rocm[\d.]*\d)(\.cxx11\.abi)?$", "", self.torch)

    @property
    def build(self) -> tuple[tuple[int, ...], str, str, tuple[str, ...]]:
        """What is recorded only once for each Python, in the order of releases."""
        numbers = tuple(map(int, re.findall(r"\d+", self.release)[:3]))
        return numbers, self.release, self.device, tuple(self.patches)

    @property
    def python_minor(self) -> int:
        """Dynamo traces bytecode and the standard library, so a verdict can depend on this."""
        found = re.match(r"3\.(\d{1,3})", self.python)
        return int(found[1]) if found else 0


@dataclass(frozen=True)
class Entry:
    """All that is known about a finding, apart from its files."""

    id: str
    title: str
    signature: str
    verdict: str
    group: str
    origin: str
    """`fuzzer` or `report`."""
    stage: str | None = None
    reference: str | None = None
    fixed_by: str | None = None
    intended: str | None = None
    minimized: bool = False
    seed: int | None = None
    recipe: dict[str, Any] | None = None
    """What generates the program in which the failure was found."""
    options: dict[str, Any] = field(default_factory=dict)
    triggers: list[list[str]] = field(default_factory=list)
    """Each list of generator features that has brought the failure on, with none to spare."""
    aliases: list[str] = field(default_factory=list)
    """Other signatures of the same bug."""
    evidence: dict[str, Any] = field(default_factory=dict)
    """What differed, or the exception: `kind`, `message`, `where`, `detail` and so on."""
    records: list[Record] = field(default_factory=list)
    sightings: dict[str, int] = field(default_factory=dict)
    """Hits by campaign, so that merging a corpus twice counts nothing twice."""
    first_seconds: float | None = None
    failure_rate: float | None = None
    """For a flaky finding, the share of fresh processes in which it failed."""
    known_as: str | None = None
    """The id of the bundled entry of the same bug."""
    upstream: str | None = None
    cause: str | None = None
    """The cause in prose, as a person or a model wrote it."""
    severity: str | None = None
    """`high`, `normal` or `low`. Entries of version 0.1.0 have none."""
    severity_reason: str | None = None
    diagnosis: dict[str, Any] | None = None
    """The cause as it was measured: `line`, `operator`, `subsystem`, `workaround`, `cure`..."""
    perhaps: str | None = None
    """The id of a bundled entry that it only resembles."""
    behind: list[str] = field(default_factory=list)
    """The built-in fixes without which a known bug hides this one in its case."""
    former_ids: list[str] = field(default_factory=list)
    """Those of the entries that proved to be this bug. Each one's case is in `ID.py`."""

    @property
    def hits(self) -> int:
        return sum(self.sightings.values())

    @property
    def confirmed_on(self) -> list[str]:
        """The real devices on which the case is recorded to fail."""
        return sorted({record.device for record in self.records if record.fails} - {"emulated"})

    @property
    def signatures(self) -> set[str]:
        return {self.signature, *self.aliases, *(r.signature for r in self.records)} - {""}

    def record_for(self, wanted: Record) -> Record | None:
        """The record of this build, or else of the nearest earlier one on the same device."""
        earlier = [
            record
            for record in self.records
            if record.device == wanted.device and record.build[0] <= wanted.build[0]
        ]

        def nearness(record: Record) -> tuple[object, ...]:
            same_patches = record.patches == wanted.patches
            return (
                record.release == wanted.release,
                record.build[0],
                same_patches,
                not record.patches,
                -abs(record.python_minor - wanted.python_minor),
                record.time,  # commits have no order that their names could tell
            )

        return max(earlier, key=nearness, default=None)

    def nearest_record(self, wanted: Record) -> Record | None:
        """`record_for`, on another device if this one has none."""
        devices = [wanted.device, *sorted({record.device for record in self.records})]
        return next(
            filter(None, (self.record_for(replace(wanted, device=d)) for d in devices)), None
        )

    def with_records(self, records: list[Record]) -> "Entry":
        ordered = sorted([*self.records, *records], key=lambda record: (record.time, repr(record)))
        latest = {(record.build, record.python_minor): record for record in ordered}
        return replace(self, records=[latest[key] for key in sorted(latest)])

    def joined(self, other: "Entry") -> "Entry":
        """This entry, with the hits, records and signatures of another of the same bug."""
        campaigns = sorted({*self.sightings, *other.sightings})
        return replace(
            self.with_records(other.records),
            sightings={c: max(e.sightings.get(c, 0) for e in (self, other)) for c in campaigns},
            aliases=sorted({*self.aliases, *other.aliases, other.signature} - {self.signature}),
            triggers=[list(t) for t in sorted({*map(tuple, self.triggers + other.triggers)})],
            known_as=self.known_as or other.known_as,
            upstream=self.upstream or other.upstream,
            cause=self.cause or other.cause,
        )

    def dumps(self) -> str:
        return json.dumps({"format": FORMAT, **asdict(self), "hits": self.hits}, indent=2) + "\n"

    @classmethod
    def loads(cls, text: str | bytes) -> "Entry":
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise DamagedEntry(f"entry.json is not JSON: {error}") from None
        version = data.get("format") if isinstance(data, dict) else None
        if not isinstance(version, int) or version < 1:
            raise DamagedEntry("entry.json names no format")
        if version > FORMAT:
            raise DamagedEntry(
                f"it has the newer format {version}; upgrade compile-fuzz to read it"
            )
        try:
            entry = msgspec.convert(data, cls)  # which ignores keys that a later version may add
        except msgspec.ValidationError as error:
            raise DamagedEntry(f"entry.json is malformed: {error}") from None
        for verdict in (entry.verdict, *(record.verdict for record in entry.records)):
            if verdict not in _VERDICTS:
                raise DamagedEntry(f"entry.json has the unknown verdict {verdict!r}")
        return entry
