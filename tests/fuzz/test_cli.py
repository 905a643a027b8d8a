import ast
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from corpus import Corpus
from fuzz.cli import options

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("check missing.py", "missing.py: no such file"),
        ("minimize missing.py", "missing.py: no such file"),
        ("--patch missing.py", "missing.py: no such file"),
        ("--time soon", "'soon' is not a positive time"),
        ("--jobs 0", "'0' is not a whole number"),
        ("--shard 3/2", "'3/2' is not I/N"),
        ("--shard 1/2", "--shard needs --seed"),
        ("--focus kernels", "'kernels' is no family"),
        ("--device tpu", "invalid choice: 'tpu'"),
        ("--against fixd", "'fixd' is not fixed, stock, none"),
        ("--python /no/python", "/no/python: no such interpreter"),
        ("--python /bin/true", "is it a Python interpreter?"),
        ("--against none --fail-on regression", "needs a reference"),
        ("--exitfirst", "--exitfirst needs --fail-on"),
        ("--corpus /dev/null/corpus", "cannot write to the corpus"),
        ("--json /dev/null/out.json", "cannot write the file"),
        ("replay nothing", "nothing: no such folder, and no entry"),
        ("show prune_", "prune_ is the start of"),
        ("merge nothing", "nothing: no such corpus"),
        ("fuss", "'fuss' is no command"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(cli, words, cause):
    done = cli(*words.split())
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert cause in done.err


def test_an_interpreter_without_torch_is_named(cli, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    done = cli("--python", "bare")
    assert (done.status, done.err) == (
        2,
        f"error: {tmp_path}/bare/bin/python: torch is not installed there\n",
    )


def test_cuda_without_a_gpu_is_named(cli, environment):
    environment["CUDA_VISIBLE_DEVICES"] = ""
    done = cli("--device", "cuda")
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert "sees no CUDA GPU" in done.err


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1.5s", 1.5), ("5m", 300), ("1h30m", 5400)]
)
def test_times_have_units(text, seconds):
    assert options.duration(text) == seconds


def test_check_names_each_bad_file_and_carries_on(cli, tmp_path, make_case):
    sources = {"broken.py": "def (", "ok.py": make_case("return x + 1").source}
    sources["wrong.py"] = make_case("return x + compiling").source
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    done = cli("check", *sources, "--device", "emulated", json=True)
    assert done.status == 2
    assert [result["verdict"] for result in done.json["results"]] == ["invalid", "pass", "wrong"]
    keys = "path verdict stage title signature reference fixed_by compiled intended"
    assert set(keys.split()) <= set(done.json["results"][2])
    assert "broken.py: invalid: syntax error on line 1" in done.out
    assert [result["severity"] for result in done.json["results"]] == [None, None, "high"]
    assert done.out.endswith("python -m fuzz explain wrong.py --device emulated\n")


def test_check_says_what_was_not_in_a_graph(cli, tmp_path, make_case):
    header = """
        import triton, triton.language as tl

        @triton.jit
        def fill(out):
            tl.store(out, 1)

        launch = torch.compiler.disable(lambda x: fill[(1,)](x))
    """
    (tmp_path / "case.py").write_text(make_case("y = x + 1\nlaunch(y)\nreturn y", header).source)
    done = cli("check", "case.py", "--device", "emulated", json=True)
    (result,) = done.json["results"]
    assert (done.status, result["kernels"], result["kernels_in_graphs"]) == (0, ["fill"], [])
    assert "0 of 1 launched kernel; not compiled: fill" in done.out
    assert f"graph break: {result['break_reasons'][0][:20]}" in done.out


@pytest.mark.slow
def test_an_intended_difference_fails_no_check(cli, cases):
    done = cli("check", cases / "intended" / "hook_added_later.py", "--device", "emulated")
    assert done.status == 0
    assert "intended: module-hooks-unguarded" in done.out


@pytest.mark.slow
def test_the_cpu_device_uses_cpp_and_skips_kernels(cli, tmp_path, make_case):
    (tmp_path / "sum.py").write_text(
        make_case("return x.sum() + compiling", backend='"inductor"').source
    )
    done = cli(
        "check", "sum.py", ROOT / "corpus/cases/prune_twice/case.py", "--device", "cpu", json=True
    )
    assert (done.status, [r["verdict"] for r in done.json["results"]]) == (1, ["wrong", "skipped"])


def test_doctor_passes_its_self_test(cli):
    done = cli("doctor", json=True)
    assert done.status == 0, done.out
    assert list(done.json["self_test"].values()) == [True] * 5


def test_generate_prints_what_it_writes(cli, tmp_path):
    assert cli("generate", "--seed", 5, "--count", 3, "--out", "programs").status == 0
    written = [path.read_text() for path in sorted((tmp_path / "programs").iterdir())]
    assert len(written) == 3
    assert cli("generate", "--seed", 5, "--index", 2).out == written[2]


def test_reading_a_corpus_runs_no_case_and_passes_over_damage(cli, tmp_path, make_entry):
    case = f"open({str(tmp_path / 'ran')!r}, 'w')\nscenario = None"
    for name in ("good", "bad"):
        Corpus(tmp_path / "c").add(make_entry(name, title="red \x1b[31m"), {"case.py": case})
    (tmp_path / "c" / "bad" / "entry.json").write_text("{")
    for words in ("list c", "merge c --corpus d", "report c -o r.html", "show good --corpus c"):
        done = cli(*words.split())
        assert done.status == 0
        assert ("bad: entry.json is not JSON" in done.err) == (not words.startswith("show"))
        assert "\x1b" not in done.out
    assert [entry.id for entry in Corpus(tmp_path / "d").entries()] == ["good"]
    assert not (tmp_path / "ran").exists()


def test_the_controller_never_imports_torch(environment):
    code = (
        "import importlib, pkgutil, sys, fuzz\n"
        "for module in pkgutil.walk_packages(fuzz.__path__, 'fuzz.'):\n"
        "    module.name == 'fuzz.__main__' or importlib.import_module(module.name)\n"
        "print({'torch', 'triton', 'numpy', 'hypothesis'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"set()\n"


@pytest.mark.parametrize("folder", ["corpus", "generators", "oracles"])
def test_the_three_lower_folders_import_no_other(folder):
    imported = {
        (getattr(node, "module", None) or node.names[0].name).partition(".")[0]
        for path in (ROOT / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
    }
    assert imported & {"corpus", "fuzz", "generators", "oracles"} == {folder}


@pytest.mark.slow
def test_a_failure_under_eagers_random_numbers_names_that_setting(cli, make_case, tmp_path):
    planted = {
        "random": "torch.rand_like(x) + torch._inductor.config.fallback_random",
        "certain": "torch.rand_like(x), x + compiling",
    }
    for name, result in planted.items():
        case = make_case(f"return {result}", "import torch._inductor.config", '"inductor"')
        (tmp_path / f"{name}.py").write_text(case.source)
    done = cli("check", "random.py", "certain.py", "--device", "emulated", "--against", "none")
    random, certain = done.out.split("certain.py: wrong")
    assert ("fallback_random" in random, "fallback_random" in certain) == (True, False)
