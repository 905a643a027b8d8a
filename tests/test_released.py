"""What version 0.1.0 released: names, signatures, commands, flags and keys.

A later version may add to any of these, and take nothing away. So this file is never edited, and it
uses only what is released.
"""

import importlib
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

EXPORTS = {
    "fuzz": "Checker InvalidCase Result SetupError generate",
    "corpus": "BUNDLED Corpus CorpusError Entry Record",
    "generators": "FAMILIES Program Recipe generate programs",
}

# `=` marks a parameter with a default, and those after `*` are passed by name alone.
SIGNATURES = {
    "fuzz:generate": "seed index= focus=",
    "fuzz:Checker": "* python= device= against= patches= jobs= timeout=",
    "fuzz:Checker.check": "self source",
    "fuzz:Checker.check_file": "self path",
    "fuzz:Checker.replay": "self folder=",
    "fuzz:Result": (
        "verdict stage title signature reference fixed_by compiled intended detail failure_rate "
        "path= status="
    ),
    "corpus:Corpus": "folder",
    "corpus:Corpus.case_path": "self entry",
    "corpus:Corpus.entries": "self",
    "corpus:Corpus.read": "self name",
    "corpus:Corpus.files": "self entry",
    "corpus:Corpus.check_writable": "self",
    "corpus:Corpus.add": "self entry files * replaces=",
    "corpus:Corpus.absorb": "self kept duplicate counted=",
    "corpus:Corpus.record": "self name record",
    "corpus:Corpus.log": "self campaign",
    "corpus:Corpus.campaigns": "self",
    "corpus:Entry": (
        "id title signature verdict group origin stage= reference= fixed_by= intended= minimized= "
        "seed= recipe= options= triggers= aliases= evidence= records= sightings= first_seconds= "
        "failure_rate= known_as= upstream= cause="
    ),
    "corpus:Entry.record_for": "self wanted",
    "corpus:Entry.with_records": "self records",
    "corpus:Entry.joined": "self other",
    "corpus:Entry.dumps": "self",
    "corpus:Entry.loads": "text",
    "corpus:Record": "torch device verdict signature= triton= python= patches= time=",
    "generators:generate": "recipe",
    "generators:programs": "focus=",
    "generators:Recipe": "seed index= focus= muted= gpu= plugins= backend=",
    "generators:Recipe.to_json": "self",
    "generators:Recipe.from_json": "data",
    "generators:Program": (
        "steps outputs calls options exact= winner= timed= plans_break= features="
    ),
    "generators:Program.at": "self",
    "generators:Program.to_json": "self",
    "generators:Program.from_json": "data",
    # Named by docs/extending.md:
    "generators.features:statement": "family weight name=",
    "generators.builder:require": "condition",
    "generators.builder:Builder.plain_tensor": "self kinds= most=",
    "generators.builder:Builder.maybe": "self feature probability",
    "generators.builder:Builder.variant": "self group options unusual=",
    "generators.builder:Builder.pick": "self",
    "generators.builder:Builder.observe": "self expression before= place=",
    "generators.builder:Builder.name": "self stem",
    "generators.builder:Builder.later_call": "self",
    "generators.kinship:akin": "label",
    "generators.kinship:incidental": "",
    "generators.families.operations:op": "name source grow weight=",
}

PROPERTIES = {
    "fuzz:Checker": "__enter__ __exit__",
    "corpus:Entry": "hits signatures",
    "corpus:Record": "release build python_minor",
    "generators:Program": "source feature_names mixes_all",
}

TARGET = "--device --python --patch --against --jobs --timeout --memory"
PROGRAMS = "--seed --focus --plugin --backend"
FLAGS = {
    "run": f"--time --programs --shard --no-minimize --fail-on --corpus --json {PROGRAMS} {TARGET}",
    "check": f"--json {TARGET}",
    "replay": f"--record --corpus --json {TARGET}",
    "minimize": f"-o --output --time --json {TARGET}",
    "generate": f"--shard --count --index --out --device {PROGRAMS}",
    "list": "--corpus --json",
    "show": "--format -o --output --corpus --json",
    "report": "-o --output --format --corpus",
    "bisect": "--python --device --patch --timeout --memory --json",
    "merge": "--corpus",
    "doctor": f"--json {TARGET}",
    "reach": f"--programs --json --corpus {PROGRAMS} {TARGET}",
}
CHOICES = {
    "run": "auto cuda emulated cpu fixed stock none eager aot_eager inductor new regression any",
    "show": "text markdown pytest",
    "report": "html markdown",
}

JUDGED = "verdict stage title signature reference fixed_by compiled intended detail failure_rate"
LISTED = (
    "id title signature verdict stage reference fixed_by intended known known_as group minimized "
    "hits first_seconds path origin seed"
)
CAMPAIGN = (
    "programs invalid seconds findings seed torch device jobs verdicts intended uncompiled "
    "unplanned_graph_breaks mixed first_invalid unexamined first_verdict_seconds worker_seconds "
    "search_seconds coverage timeline program_digests"
)

# Every key of a plugin, around a launcher that is wrong whenever it is compiled.
PLUGIN = """
import torch

def shifted(x, weight, scale):
    return x * weight * scale + 8 * torch.compiler.is_compiling()

FUZZ_OPERATIONS = [
    {
        "launcher": "shifted",
        "inputs": [
            {"shape": ["rows", "columns"], "dtypes": ["float32"]},
            {"shape": ["columns"], "contiguous": True},
            {"number": "float", "min": 0.5, "max": 2},
        ],
        "result_shape": ["rows", "columns"],
        "differentiable": True,
    }
]
"""

CASE = """
import torch

FUZZ = {"exact": True, "winner": 0, "timed": False, "blame": "anything"}

def scenario(compile, device):
    return compile(lambda x: x + torch.compiler.is_compiling(), backend="eager")(torch.ones(2))
"""

EXTENSION = """
from generators.builder import Builder
from generators.families.operations import Operation, op
from generators.features import statement
from generators.values import Range

op("released", "torch.hypot({a}, {b})", lambda a, b: (a + b).rounded(), kinds="f", jumps=True)

@statement("released", weight=1)
def sort_by_size(b: Builder) -> None:
    t = b.plain_tensor()
    order = ", reverse=True" * b.maybe("released.reversed", 0.5)
    b.observe(f"sorted([{t} + 1, {t}.sum()], key=torch.numel{order})")
"""


def named(path):
    module, _, names = path.partition(":")
    found = importlib.import_module(module)
    for name in names.split("."):
        found = getattr(found, name)
    return found


def python(folder, *words, **variables):
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("PYTEST_")}
    return subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=folder,
        env=inherited | {"PYTHONPATH": str(ROOT)} | variables,
        capture_output=True,
        text=True,
    )


def result_of(folder, *words, status=0):
    done = python(folder, "-m", "fuzz", *words, "--json", f"{words[0]}.json")
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads((folder / f"{words[0]}.json").read_text())


def lacking(released, present):
    return set(released.split()) - set(present)


@pytest.mark.parametrize("package", EXPORTS)
def test_a_package_exports_what_it_did(package):
    module = importlib.import_module(package)
    assert not lacking(EXPORTS[package], [n for n in module.__all__ if hasattr(module, n)])


@pytest.mark.parametrize("path", SIGNATURES)
def test_a_released_call_still_binds(path):
    signature = inspect.signature(named(path))
    positional, _, keywords = (part.split() for part in SIGNATURES[path].partition("*"))
    names = [word.rstrip("=") for word in positional + keywords]
    in_order = signature.bind(*names[: len(positional)], **{n: n for n in names[len(positional) :]})
    assert in_order.arguments == {name: name for name in names}
    signature.bind(**{word: word for word in positional + keywords if not word.endswith("=")})


@pytest.mark.parametrize("path", PROPERTIES)
def test_a_class_has_the_properties_that_it_had(path):
    assert not lacking(PROPERTIES[path], dir(named(path)))


def test_the_constants_and_errors_are_what_they_were():
    assert not lacking("guards item prune tensors triton wrappers", named("generators:FAMILIES"))
    assert named("corpus:Corpus")(named("corpus:BUNDLED")).read("generator_escapes").cause
    assert issubclass(named("fuzz:InvalidCase"), ValueError)
    assert issubclass(named("fuzz:SetupError"), Exception)
    assert issubclass(named("corpus:CorpusError"), Exception)


def test_the_documented_way_to_extend_the_generators_registers(tmp_path):
    done = python(tmp_path, "-c", EXTENSION)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_has_its_flags_and_choices(tmp_path, command):
    words = re.findall(r"[\w-]+", python(tmp_path, "-m", "fuzz", command, "--help").stdout)
    assert not lacking(f"{FLAGS[command]} {CHOICES.get(command, '')}", words)


def test_the_pytest_plugin_has_its_options(tmp_path):
    project = (ROOT / "pyproject.toml").read_text()
    module = re.search(r'entry-points\.pytest11\]\n(?:#.*\n)*.* = "(.*)"', project)[1]
    words = "-m", "pytest", "-p", module, "--help"
    said = python(tmp_path, *words, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    released = f"{FLAGS['run']} --replay".replace("--", "--fuzz-")
    assert not lacking(released, re.findall(r"[\w-]+", said))


def test_a_campaign_and_its_corpus_have_their_keys_and_files(tmp_path):
    (tmp_path / "mine.py").write_text(PLUGIN)
    words = "--seed 1 --programs 2 --focus tensors --backend eager --plugin mine.py --no-minimize"
    run = result_of(tmp_path, "run", *words.split(), "--device", "emulated", "--jobs", 1)
    assert not lacking(CAMPAIGN, run)
    assert not lacking("search triage", run["worker_seconds"])
    finding = run["findings"][0]
    assert not lacking(f"{LISTED} {JUDGED} minimize_seconds features", finding)

    folder = (tmp_path / finding["path"]).parent
    assert not lacking("case.py entry.json original.py repro.py", os.listdir(folder))
    entry = json.loads((folder / "entry.json").read_text())
    assert not lacking(SIGNATURES["corpus:Entry"].replace("=", "") + " format hits", entry)
    assert not lacking(SIGNATURES["corpus:Record"].replace("=", ""), entry["records"][0])
    assert not lacking("kind message where detail gap winner", entry["evidence"])
    listed = result_of(tmp_path, "list", "fuzz-corpus")["findings"][0]
    assert not lacking(f"{LISTED} upstream", listed)
    assert not lacking(f"{LISTED} upstream", result_of(tmp_path, "show", finding["id"]))


@pytest.mark.parametrize(
    ("words", "status", "keys"),
    [
        (["check", "case.py"], 1, ""),
        (["minimize", "case.py", "-o", "small.py", "--against", "none"], 0, "minimized"),
        (["replay", "generator_escapes"], 0, "id origin seed status expected compared_with"),
        (["bisect", "case.py", "--python", sys.executable], 0, "python torch subsystem"),
    ],
    ids=["check", "minimize", "replay", "bisect"],
)
def test_a_result_has_its_keys(tmp_path, words, status, keys):
    (tmp_path / "case.py").write_text(CASE)
    said = result_of(tmp_path, *words, "--device", "emulated", status=status)
    assert not lacking(f"path {JUDGED} {keys}", said["results"][0])
    if words[0] == "bisect":
        assert not lacking("last_good first_bad last_bad fixed_in", said["ranges"][0])
