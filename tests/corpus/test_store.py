import errno
import itertools
import json
import os
import random
import subprocess
import sys
import time

import pytest

from corpus import Corpus, CorpusError, Record

WRITER = """
import itertools, sys
from pathlib import Path
from corpus import Corpus, Entry

corpus, writer = Corpus(Path(sys.argv[1])), sys.argv[2]
for n in itertools.islice(itertools.count(), int(sys.argv[3]) or None):
    name = f"bug{n % 7}" if n % 2 else f"own-{writer}-{n}"
    entry = Entry(name, "t", name, "wrong", name, "fuzzer", sightings={f"{writer} {n}": 1})
    corpus.add(entry, {"case.py": f"# {n}\\n" * 3000 + "# end", "repro.py": "# end"}, replaces=True)
    print(name, f"{writer} {n}", sep=",", flush=True)
"""


def start_writer(folder, environment, writer, count):
    command = [sys.executable, "-c", WRITER, str(folder), str(writer), str(count)]
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def assert_holds(folder, acknowledged):
    corpus = Corpus(folder)
    entries = {entry.id: entry for entry in corpus.entries()}
    assert corpus.problems == []
    for name, sighting in (line.strip().split(",") for line in acknowledged if line.endswith("\n")):
        assert sighting in entries[name].sightings
    for entry in entries.values():
        assert [text[-5:] for text in corpus.files(entry).values()] == ["# end"] * 2


def test_kill_9_at_20_random_moments_loses_nothing(tmp_path, environment):
    moments, acknowledged = random.Random(0), []
    for writer in range(20):
        with start_writer(tmp_path / "c", environment, writer, 0) as process:
            acknowledged.append(process.stdout.readline())
            time.sleep(moments.uniform(0, 0.05))
            process.kill()
            acknowledged += process.stdout.readlines()
        assert_holds(tmp_path / "c", acknowledged)
    assert len(acknowledged) > 20


def test_8_concurrent_writers_lose_nothing(tmp_path, environment):
    writers = [start_writer(tmp_path / "c", environment, writer, 30) for writer in range(8)]
    acknowledged = [line for w in writers for line in w.communicate()[0].splitlines(keepends=True)]
    assert len(acknowledged) == 240
    assert_holds(tmp_path / "c", acknowledged)
    assert sum(entry.hits for entry in Corpus(tmp_path / "c").entries()) == 240


def test_an_entry_comes_back_as_it_was_stored(tmp_path, make_entry):
    entry = make_entry(seed=3, records=[Record("2.9.0+cu128", "cuda", "wrong")], sightings={"a": 2})
    Corpus(tmp_path).add(entry, {"case.py": "# größe"})
    assert Corpus(tmp_path).entries() == [entry]
    assert Corpus(tmp_path).files(entry) == {"case.py": "# größe"}
    stored = json.loads((tmp_path / "bug" / "entry.json").read_text())
    assert (stored["format"], stored["hits"]) == (1, 2)


def test_adding_in_any_order_or_twice_gives_the_same_entry(tmp_path, make_entry):
    def version(name, index, minimized, verdict):
        record = Record("2.11.0", "cuda", verdict, time=index)
        given = {"recipe": {"index": index}, "minimized": minimized, "records": [record]}
        return make_entry(sightings={name: index}, **given), {"case.py": name}

    versions = [
        version("a", 1, False, "wrong"),
        version("b", 5, True, "crash"),
        version("c", 9, True, "pass"),
    ]
    results = set()
    for number, order in enumerate(itertools.permutations(versions)):
        corpus = Corpus(tmp_path / str(number))
        for entry, files in order * (1 + number % 2):
            corpus.add(entry, files)
        (entry,) = corpus.entries()
        results.add((entry.dumps(), corpus.files(entry)["case.py"]))
    assert len(results) == 1
    assert (entry.hits, entry.records[0].verdict, results.pop()[1]) == (15, "pass", "b")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:40], "is not JSON"),
        (lambda text: "[]", "names no format"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer format 2"),
        (lambda text: text.replace('"title"', '"name"'), "missing required field `title`"),
        (lambda text: text.replace('"records": []', '"records": [3]'), "`int` - at `$.records[0]`"),
        (lambda text: text.replace('"wrong"', '"odd"'), "unknown verdict 'odd'"),
        (lambda text: text + " " * 4_000_000, "larger than the limit"),
    ],
)
def test_a_damaged_entry_is_named_and_kept(tmp_path, make_entry, damage, cause):
    corpus = Corpus(tmp_path)
    for name in ("bad", "good"):
        corpus.add(make_entry(name), {"case.py": name})
    record = tmp_path / "bad" / "entry.json"
    record.write_text(damaged := damage(record.read_text()))
    assert [entry.id for entry in corpus.entries()] == ["good"]
    assert len(corpus.problems) == 1
    assert cause in corpus.problems[0]
    corpus.add(make_entry("bad"), {"case.py": "again"})
    assert [path.read_text() for path in tmp_path.glob("bad.unreadable-*/entry.json")] == [damaged]


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_a_failed_write_is_a_clear_error_and_harms_nothing(tmp_path, make_entry, monkeypatch, code):
    def fail(descriptor):
        raise OSError(code, os.strerror(code))

    corpus = Corpus(tmp_path)
    corpus.add(make_entry(), {"case.py": "old"})
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(CorpusError, match=f"cannot write to the corpus .*: {os.strerror(code)}"):
        corpus.add(make_entry(minimized=True), {"case.py": "new"})
    assert corpus.entries() == [make_entry()]
    assert corpus.files(make_entry()) == {"case.py": "old"}


def test_a_case_that_the_reference_passes_beats_a_minimized_one(tmp_path, make_entry):
    corpus = Corpus(tmp_path)
    corpus.add(make_entry(reference="crash", minimized=True), {"case.py": "two bugs"})
    entry = corpus.add(make_entry(reference="pass"), {"case.py": "one bug"})
    assert corpus.files(entry) == {"case.py": "one bug"}


def test_names_cannot_leave_the_corpus(tmp_path, make_entry):
    with pytest.raises(CorpusError, match="not a plain file name"):
        Corpus(tmp_path / "c").add(make_entry("../out"), {"case.py": ""})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("torch", "device", "found"),
    [
        ("2.11.0+cu130", "cuda", "2.11.0"),
        ("2.10.0", "cuda", "2.9.0"),
        ("2.20.0.dev1", "cuda", "2.11.0"),
        ("2.8.0", "cuda", None),
        ("2.11.0", "cpu", None),
    ],
)
def test_the_nearest_earlier_record_on_the_device_applies(make_entry, torch, device, found):
    entry = make_entry(
        records=[Record(version, "cuda", "wrong") for version in ("2.11.0", "2.9.0")]
    )
    record = entry.record_for(Record(torch, device, "pass"))
    assert (record and record.torch) == found


@pytest.mark.parametrize(
    ("python", "verdict"),
    [("3.10.1", "pass"), ("3.11.9", "pass"), ("3.12.0", "crash"), ("3.14.0", "crash")],
)
def test_each_python_has_its_own_record_and_the_nearest_applies(make_entry, python, verdict):
    made = [("3.11.7", "pass"), ("3.12.1", "wrong"), ("3.12.3", "crash")]
    entry = make_entry().with_records(
        [Record("2.11.0", "cuda", v, python=p, time=n) for n, (p, v) in enumerate(made)]
    )
    assert len(entry.records) == 2
    assert entry.record_for(Record("2.11.0", "cuda", "pass", python=python)).verdict == verdict
