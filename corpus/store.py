"""A corpus: a folder with one folder for each entry.

Readers take no lock. Writers take turns, and every file appears whole or not at all. A new entry's
folder is filled under a hidden name and then renamed, and `entry.json` is always replaced last.
"""

import contextlib
import fcntl
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path

import msgspec

from corpus.entry import DamagedEntry, Entry, Record
from corpus.history import CampaignLog

BUNDLED = Path(__file__).parent / "cases"
MAX_FILE_BYTES = 4_000_000

Files = Mapping[str, str]
"""An entry's files other than `entry.json`, by name: `case.py`, `repro.py` and so on."""

_CAMPAIGNS = ".campaigns"
_WAITING = ".waiting"
_PLAIN_NAME = re.compile(r"\w[\w.-]*")


class CorpusError(Exception):
    """A corpus cannot be read or written. The message is one line that names the cause."""


class Corpus:
    """The entries in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.problems: list[str] = []
        """One line for each entry that the latest reading had to leave out."""

    def case_path(self, entry: Entry) -> Path:
        return self.folder / entry.id / "case.py"

    @property
    def waiting(self) -> "Corpus":
        """The failures that campaigns have saved and not yet examined."""
        return Corpus(self.folder / _WAITING)

    def entries(self) -> list[Entry]:
        """Every entry that can be read, in the order of their ids."""
        self.problems = []
        try:
            names = sorted(os.listdir(self.folder)) if self.folder.exists() else []
        except OSError as error:
            raise CorpusError(f"cannot read the corpus {self.folder}: {error.strerror}") from None
        found = []
        for name in names:
            if not name.startswith(".") and (self.folder / name).is_dir():
                try:
                    found.append(self.read(name))
                except DamagedEntry as error:
                    self.problems.append(f"{self.folder / name}: {error}")
        return found

    def read(self, name: str) -> Entry:
        """One entry. Its folder's name is its id, whatever the record says."""
        folder = self.folder / name
        if not _PLAIN_NAME.fullmatch(name):
            raise DamagedEntry("an entry's name has only letters, digits, '_', '.' and '-'")
        entry = Entry.loads(_read(folder / "entry.json"))
        if not (folder / "case.py").is_file():
            raise DamagedEntry("case.py is missing")
        return replace(entry, id=name)

    def files(self, entry: Entry) -> dict[str, str]:
        """The text of an entry's files. Links are not followed: a corpus may come from anyone."""
        return {
            path.name: _read(path).decode(errors="surrogateescape")
            for path in sorted((self.folder / entry.id).iterdir())
            if path.is_file() and not path.is_symlink() and _PLAIN_NAME.fullmatch(path.name)
            if path.name != "entry.json"
        }

    def check_writable(self) -> None:
        """Fail now, rather than at the first finding."""
        with self._turn():
            _write(self.folder / ".probe", "writable")
            (self.folder / ".probe").unlink()

    def add(self, entry: Entry, files: Files, *, replaces: bool = False) -> Entry:
        """Store a finding, joined with what is stored under its id, and give the result.

        The better of the two cases is kept, or the new one if it `replaces` the old. Apart from
        that, the result does not depend on the order of adding.
        """
        if not all(map(_PLAIN_NAME.fullmatch, [entry.id, *files])):
            raise CorpusError(f"the entry {entry.id!r} has a name that is not a plain file name")
        folder = self.folder / entry.id
        with self._turn():
            stored = self._stored(entry.id)
            if stored is None:
                self._create(entry, files)
                return entry
            old_case = _read(folder / "case.py").decode(errors="surrogateescape")
            if replaces or _merit(entry, files["case.py"]) < _merit(stored, old_case):
                for name, text in files.items():
                    _write(folder / name, text)
                entry, stored = stored, entry
            joined = stored.joined(entry)
            _write(folder / "entry.json", joined.dumps())
            return joined

    def absorb(self, kept: str, duplicate: str, counted: str = "") -> Entry:
        """Fold one entry into another of the same bug, with its hits but for those `counted`."""
        with self._turn():
            entry, gone = self.read(kept), self._stored(duplicate)
            if gone is None:
                return entry
            hits = {
                f"{name} {duplicate}": count
                for name, count in gone.sightings.items()
                if name != counted
            }
            entry = entry.joined(replace(gone, sightings=hits, records=[]))
            _write(self.folder / kept / "entry.json", entry.dumps())
            (self.folder / duplicate).rename(self._scratch())
            self._scratch()
            return entry

    def remove(self, name: str) -> None:
        """Delete an entry, if it is there."""
        with self._turn():
            if _PLAIN_NAME.fullmatch(name) and (self.folder / name).is_dir():
                (self.folder / name).rename(self._scratch())
                self._scratch()

    def record(self, name: str, record: Record) -> None:
        """Note how an entry's case fared on a build."""
        with self._turn():
            _write(
                self.folder / name / "entry.json", self.read(name).with_records([record]).dumps()
            )

    def log(self, campaign: CampaignLog) -> None:
        """Remember a campaign's course, for reports."""
        if _PLAIN_NAME.fullmatch(campaign.id):
            with self._turn():
                (self.folder / _CAMPAIGNS).mkdir(exist_ok=True)
                _write(
                    self.folder / _CAMPAIGNS / f"{campaign.id}.json", json.dumps(asdict(campaign))
                )

    def campaigns(self) -> list[CampaignLog]:
        """The campaigns whose logs can be read. Nothing but a plot depends on them."""
        logs = []
        for path in sorted((self.folder / _CAMPAIGNS).glob("*.json")):
            with contextlib.suppress(DamagedEntry, msgspec.DecodeError):
                logs.append(msgspec.json.decode(_read(path), type=CampaignLog))
        return logs

    def _stored(self, name: str) -> Entry | None:
        """The entry of that id. One that cannot be read is moved aside, never overwritten."""
        folder = self.folder / name
        if not folder.exists():
            return None
        try:
            return self.read(name)
        except DamagedEntry:
            folder.rename(self.folder / f"{name}.unreadable-{os.urandom(3).hex()}")
            return None

    def _create(self, entry: Entry, files: Files) -> None:
        scratch = self._scratch()
        scratch.mkdir()
        for name, text in {**files, "entry.json": entry.dumps()}.items():
            (scratch / name).write_bytes(text.encode(errors="surrogateescape"))
        scratch.rename(self.folder / entry.id)

    def _scratch(self) -> Path:
        """An unused hidden folder. A writer that was killed may have left it behind."""
        scratch = self.folder / ".incoming"
        shutil.rmtree(scratch, ignore_errors=True)
        return scratch

    @contextlib.contextmanager
    def _turn(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                yield
            finally:
                os.close(descriptor)
        except OSError as error:
            cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
            raise CorpusError(f"cannot write to the corpus {self.folder}: {cause}") from None


def _merit(entry: Entry, case: str) -> tuple[object, ...]:
    """Lower is better. A case that the reference passes shows its bug alone.

    Among equals the earliest program wins, so that shards agree with a single run.
    """
    index = (entry.recipe or {}).get("index", 0)
    position = entry.seed or 0, index if isinstance(index, int) else 0
    timing = entry.first_seconds or 0.0
    return entry.reference != "pass", not entry.minimized, position, len(case), case, timing


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise DamagedEntry(f"cannot read {path.name}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise DamagedEntry(f"{path.name} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    return data


def _write(path: Path, text: str) -> None:
    partial = path.with_name(".partial")
    partial.unlink(missing_ok=True)
    with partial.open("wb") as file:
        file.write(text.encode(errors="surrogateescape"))
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
