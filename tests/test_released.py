"""What the user docs of the latest release show: names, commands, flags, keys and stored corpora.

A program that follows those docs keeps working. Taking anything away from here needs an upgrade
step in CHANGELOG.md.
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

EXPORTS = {"fuzz": "Checker InvalidCase Result SetupError generate", "generators": "programs"}

# `=` marks a parameter with a default, and those after `*` are passed by name alone.
SIGNATURES = {
    "fuzz:generate": "seed index=",
    "fuzz:Checker": "* python= device= against= patches= jobs= timeout=",
    "fuzz:Checker.check": "self source",
    "fuzz:Checker.check_file": "self path",
    "fuzz:Checker.replay": "self folder=",
    "generators:programs": "",
}

TARGET = "--device --python --patch --against --jobs --timeout --memory"
PROGRAMS = "--seed --focus --plugin --backend"
CAMPAIGN_FLAGS = "--aim --from --no-bundled --shard --no-minimize --fail-on --exitfirst --corpus"
FLAGS = {
    "run": f"--time --programs {CAMPAIGN_FLAGS} --json {PROGRAMS} {TARGET}",
    "check": f"--calls --json {TARGET}",
    "explain": f"--save --calls --corpus --json {TARGET}",
    "replay": f"--record --corpus --json {TARGET}",
    "minimize": f"-o --time --calls --json {TARGET}",
    "generate": "--seed --index --count --out --from",
    "list": "--corpus --json",
    "show": "--format -o --corpus",
    "report": "-o --format",
    "bisect": "--python --calls --json",
    "merge": "--corpus",
    "doctor": TARGET,
    "reach": f"--no-triage --programs --focus {TARGET}",
}
CHOICES = {
    "run": "auto cuda emulated cpu fixed stock none eager aot_eager inductor new regression any",
    "show": "text markdown pytest",
    "report": "html markdown",
}

RESULT = (
    "path verdict stage title signature reference fixed_by compiled intended detail failure_rate "
    "severity severity_reason cause unjudged kernels kernels_in_graphs break_reasons"
)
FINDING = (
    "id title signature verdict stage reference fixed_by intended known known_as group minimized "
    "hits first_seconds path origin seed severity severity_reason cause confirmed_on"
)
CAUSE = "line module operator subsystem functions workaround cure module_type ambiguous"
CAMPAIGN = (
    "programs invalid seconds findings aim verdicts uncompiled intended unjudged kernels "
    "kernels_in_graphs break_reasons first_invalid search_seconds timeline program_digests "
    "worker_seconds waiting unexamined rewritten rewrites"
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


def test_a_result_in_python_has_the_fields_of_the_json():
    assert not lacking(f"{RESULT} status", named("fuzz:Result").__dataclass_fields__)


def test_the_bundled_cases_that_the_docs_name_are_there():
    for name in ("backward_overwrites_written_input", "clamp_item", "generator_escapes"):
        assert (ROOT / "corpus" / "cases" / name / "case.py").is_file()


def test_the_families_of_focus_are_there():
    assert not lacking("guards item prune tensors triton wrappers", named("generators:FAMILIES"))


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
    assert not lacking(FINDING, finding)
    folder = (tmp_path / finding["path"]).parent
    assert not lacking("case.py entry.json original.py repro.py", os.listdir(folder))
    assert not lacking(FINDING, result_of(tmp_path, "list", "fuzz-corpus")["findings"][0])


def test_a_corpus_that_the_release_wrote_opens_whole_and_can_be_finished(tmp_path):
    stored = ROOT / "tests" / "cases" / "release-aa73182"
    assert python(tmp_path, "-m", "fuzz", "merge", stored, "--corpus", "c").returncode == 0
    for path in filter(Path.is_file, stored.rglob("*")):
        old, new = path.read_text(), (tmp_path / "c" / path.relative_to(stored)).read_text()
        assert (
            json.loads(old).items() <= json.loads(new).items()
            if path.suffix == ".json"
            else old == new
        )
    assert "Not yet examined: 1 failure" in python(tmp_path, "-m", "fuzz", "list", "c").stdout
    result_of(tmp_path, "minimize", "c", "--device", "emulated")
    assert list((tmp_path / "c" / ".waiting").iterdir()) == []
    kept = {finding["id"] for finding in result_of(tmp_path, "list", "c")["findings"]}
    assert kept >= {entry.parent.name for entry in stored.glob("*/entry.json")}


@pytest.mark.parametrize(
    ("words", "status", "keys"),
    [
        (["check", "case.py"], 1, "moved_off_gpu"),
        (["explain", "case.py", "--against", "none"], 0, ""),
        (["minimize", "case.py", "-o", "small.py", "--against", "none"], 0, "minimized"),
        (["replay", "generator_escapes"], 0, "id origin seed status expected compared_with"),
        (["bisect", "case.py", "--python", sys.executable], 0, "python torch subsystem"),
    ],
    ids=["check", "explain", "minimize", "replay", "bisect"],
)
def test_a_result_has_its_keys(tmp_path, words, status, keys):
    (tmp_path / "case.py").write_text(CASE)
    said = result_of(tmp_path, *words, "--device", "emulated", status=status)
    assert not lacking(f"{RESULT} {keys}", said["results"][0])
    if words[0] == "explain":
        assert not lacking(CAUSE, said["results"][0]["cause"])
    if words[0] == "bisect":
        assert not lacking("last_good first_bad last_bad fixed_in", said["ranges"][0])
