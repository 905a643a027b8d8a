import ast
import re
import statistics
import subprocess
import sys

import pytest

from corpus import BUNDLED, Corpus
from fuzz.reports import entries, repro
from oracles.case import Case
from oracles.difference import Difference
from oracles.target import Device
from oracles.verdict import Outcome, Stage, Verdict

RUN_EACH = """
import sys, traceback, types, torch
for source in eval(sys.stdin.read()):
    torch.compiler.reset(), torch.set_grad_enabled(True)
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        exec(compile(source, "<stdin>", "exec"), vars(main))
        print("ended: well")
    except Exception as error:
        traceback.print_exc(file=sys.stdout)
        print("ended:", type(error).__name__)
"""
COMPILING = "torch.compiler.is_compiling()"


def run_piped(scripts):
    """The exception, if any, with which each script ends. One process runs all, from no file."""
    command = [sys.executable, "-c", RUN_EACH]
    done = subprocess.run(command, input=repr(scripts), capture_output=True, text=True)
    return re.findall(r"(?m)^ended: (.*)", done.stdout), done.stdout + done.stderr


def wrong(kind="values", where="result", eager="1.0", compiled="2.0", stage=Stage.DYNAMO, **more):
    found = Difference(where, kind, eager, compiled, **more)
    return Outcome(
        Verdict.WRONG, kind, where=where, stage=stage, gap=found.gap, differences=(found,)
    )


def pasted(case, outcome=None):
    return repro.pasted(case, outcome or wrong(), Device.EMULATED)


def test_a_pure_case_has_no_structure_at_all():
    case = Case.parse(
        'import math\nimport torch\n\nFUZZ = {"exact": True}\n\n\n'
        "def scenario(compile, device):\n"
        "    unused = torch.ones(3, device=device)\n"
        "    def fn(x):\n"
        "        scaled1 = x * 2  # twice\n"
        "        return scaled1\n\n"
        '    f = compile(fn, backend="inductor", mode="default")\n'
        "    out = []\n"
        "    out.append(f(torch.ones(2, device=device)))\n"
        "    return out\n"
    )
    assert pasted(case, wrong(where="result[0]")) == (
        "import torch\n\n"
        "def fn(x):\n"
        "    scaled = x * 2  # twice\n"
        "    return scaled\n"
        "x = torch.ones(2)\n\n"
        "expected = fn(x)\n"
        'actual = torch.compile(fn, backend="eager")(x)\n'
        "torch.testing.assert_close(actual, expected, equal_nan=True)\n"
    )


def test_a_script_fails_until_the_bug_is_gone(runner, make_case):
    counter = "class Counter:\n    made = 0\n    def __init__(self):\n        type(self).made += 1"
    tagged = "seen = []\nclass Tagged(torch.Tensor):\n    pass"
    box = "class Box:\n    pass"
    channels_last = "x.view(1, 2, 1, 2).contiguous(memory_format=torch.channels_last)"
    cases = [
        make_case("return x + (compiling and not ran)", "ran = []", result="f(x), ran.append(1)"),
        make_case("return x.add_(1) + compiling"),
        make_case("Counter()\nreturn x + Counter.made + compiling", counter),
        make_case("log.append(int(compiling))\nreturn x + 1", "log = []"),
        make_case("return x.to(torch.half if compiling else torch.float)"),
        make_case("return [x + 1] * (1 + compiling)"),
        make_case("return x + 1, 'a' if compiling else 'b'"),
        make_case("b = Box()\nif compiling:\n    b.held = 1\nreturn x + 1, b", box),
        make_case("return x, x if compiling else x.clone()"),
        make_case("return {('a', 1): x + compiling}"),
        make_case("torch.set_grad_enabled(not compiling)\nreturn x + 1"),
        make_case("return x + torch.randn(4) * 0 + compiling"),
        make_case("return x + compiling * 2**-20", "FUZZ = {'exact': True}"),
        make_case(f"y = {channels_last}\nreturn y.contiguous() if compiling else y"),
        make_case("return x + compiling", result="compile(backend='eager')(fn)(x)"),
        make_case("return (x + compiling).as_subclass(Tagged)", tagged),
        Case.parse(
            f"import torch\nf = torch.compile(lambda x: x + {COMPILING}, backend='eager')\n"
            "f(torch.ones(2))\n"
        ),
    ]
    outcomes = [runner.run(case) for case in cases]
    assert {outcome.verdict for outcome in outcomes} == {Verdict.WRONG}
    scripts = [pasted(case, outcome) for case, outcome in zip(cases, outcomes, strict=True)]
    endings, printed = run_piped(scripts + [s.replace(COMPILING, "False") for s in scripts])
    assert endings == ["AssertionError"] * len(cases) + ["well"] * len(cases), printed
    assert [n for n, script in enumerate(scripts) if "CASE" in script] == [9, 10, 16]


def test_a_script_compares_the_distribution_of_random_numbers(make_case):
    outcome = wrong("distribution", eager="mean from 0.49 to 0.51", compiled="1.5")
    script = pasted(make_case("return torch.rand(500) + x[0] * compiling"), outcome)
    endings, printed = run_piped([script, script.replace(COMPILING, "False")])
    assert endings == ["AssertionError", "well"], printed
    assert "eager mean from" in printed


def test_only_a_small_error_gets_a_float64_baseline(make_case):
    case = make_case("return x / 3 + compiling * 0.001")
    small = pasted(case, wrong(compiled="1.001", stage=Stage.AOT, gap=0.001))
    assert "fp64_ref" in small
    assert "fp64_ref" not in pasted(case, wrong(stage=Stage.AOT, gap=1.0))
    assert "fp64_ref" not in pasted(case, wrong(compiled="nan", stage=Stage.AOT))
    endings, printed = run_piped([small, small.replace(COMPILING, "False")])
    assert endings == ["AssertionError", "well"], printed
    assert "cannot run in float64" not in printed


def test_a_back_end_of_the_case_stays(make_case):
    case = make_case("return x + 1", backend="lambda graph, inputs: lambda x: (x,)")
    assert run_piped([pasted(case, wrong(stage=Stage.BACKEND))])[0] == ["AssertionError"]


def test_a_piped_script_gives_triton_the_source_of_its_kernels():
    corpus = Corpus(BUNDLED)
    script = entries.script(corpus, corpus.read("backslash_in_source"))
    head = script.partition("def run(")[0] + r"assert 'small\\nuse' in checked.src"
    assert run_piped([head])[0] == ["well"]


@pytest.mark.parametrize(
    "body",
    [
        "x = torch.ones(2); return compile(lambda x: x + 1)(x)",
        'text = """a\n  b"""\n    return compile(lambda x: x + len(text))(torch.ones(2))',
        "é = 'é'; f = compile(lambda x: x, backend='inductor')\n    return [f(é)]",
        "return [*compile(lambda: [1])()]",
        "pass",
    ],
)
def test_unusual_layouts_give_valid_scripts(body):
    case = Case.parse(f"import torch\ndef scenario(compile, device):\n    {body}")
    for outcome in (wrong(where="result[0]"), Outcome(Verdict.CRASH, "KeyError")):
        ast.parse(written := pasted(case, outcome))
        assert ("a\n  b" in written) == ("a\n  b" in body)
        ast.parse(repro.as_test(case, outcome, Device.CPU, "it"))


def test_bundled_scripts_are_short_and_have_nothing_of_the_fuzzer():
    corpus, lines = Corpus(BUNDLED), []
    for entry in corpus.entries():
        script = entries.script(corpus, entry)
        assert not re.search(r'FUZZ|(?<!")__file__', script), entry.id
        for written in (script, entries.files(corpus, entry)["repro.py"]):
            compile(written, entry.id, "exec")
        if entry.severity == "high":
            lines.append(sum(bool(line.strip()) for line in script.splitlines()))
    assert statistics.median(lines) <= 15


@pytest.mark.slow
def test_the_diff_of_a_fix_cures_its_case(cli, runner):
    name = "custom_op_slice_offset_twice"
    if name not in runner.build.fixes:
        pytest.skip("this torch does not need the fix")
    assert cli("show", name, "--format", "fix", "-o", "fix.diff").status == 0
    check = "check", BUNDLED / name / "case.py", "--device", "emulated", "--against", "none"
    assert runner.run(Case.read(check[1])).verdict is Verdict.WRONG
    assert cli(*check, "--patch", "fix.diff").status == 0


def test_a_fix_that_is_missing_or_does_not_fit_is_an_error(cli, tmp_path, make_entry):
    Corpus(tmp_path / "c").add(make_entry(), {"case.py": "scenario = None"})
    done = cli("show", "c/bug", "--format", "fix")
    assert (done.status, done.err) == (2, "error: bug: it has no built-in fix\n")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    show = "show", "cov_weights_dynamic_size", "--python", "bare", "--format"
    done = cli(*show, "fix")
    assert (done.status, len(done.err.splitlines())) == (2, 1)
    assert "torch is not installed" in done.err
    issue = cli(*show, "markdown").out
    assert "## Fix (AI-generated)\n\n> torch.cov" in issue
    assert "```diff" not in issue


@pytest.mark.parametrize(
    ("name", "needs_gpu"),
    [("flex_decoding_drops_query_offset", True), ("flex_cpu_drops_offsets", False)],
)
def test_a_script_for_flex_attention_runs_only_the_kernels_that_have_its_bug(name, needs_gpu):
    corpus = Corpus(BUNDLED)
    entry = next(entry for entry in corpus.entries() if entry.id == name)
    script = entries.script(corpus, entry)
    assert ('"cuda"' in script, '"cpu"' in script) == (needs_gpu, not needs_gpu)
