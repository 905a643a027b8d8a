import contextlib
import json
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from corpus import Corpus, Record

SERVER = """
import execnet, socket
from execnet.script import socketserver

listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
socketserver.execmodel = execnet.gateway_base.get_execmodel("thread")
socketserver.startserver(listener, loop=False)
"""


@pytest.fixture
def run_pytest(tmp_path, environment):
    def run(*words):
        command = [sys.executable, "-m", "pytest", "-p", "fuzz.pytest_plugin", *map(str, words)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


@pytest.fixture
def planted(cases):
    words = "--fuzz-programs 4 --fuzz-seed 1 --fuzz-focus item --fuzz-device emulated".split()
    return [*words, "--fuzz-backend=eager", f"--fuzz-patch={cases / 'patches' / 'broad.py'}"]


def test_the_plugin_does_nothing_unless_asked(run_pytest, tmp_path):
    heavy = "{'torch', 'generators', 'oracles', 'corpus', 'tabulate'}"
    (tmp_path / "test_mine.py").write_text(
        f"import sys\ndef test_light(): assert not {heavy} & set(sys.modules)"
    )
    assert "1 passed" in run_pytest().stdout
    assert not (tmp_path / "fuzz-corpus").exists()


def test_shards_are_disjoint_and_together_are_the_whole(run_pytest):
    def collected(*words):
        listed = run_pytest("--co", "-q", "--fuzz-programs", 7, "--fuzz-seed", 1, *words).stdout
        return [line for line in listed.splitlines() if "::" in line]

    assert (
        sorted(collected("--fuzz-shard", "1/2") + collected("--fuzz-shard", "2/2")) == collected()
    )
    assert len(collected()) == 7


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--fuzz-programs x", "--fuzz-programs: 'x' is not"),
        ("--fuzz-seed 1", "needs --fuzz-programs"),
    ],
)
def test_a_bad_option_is_named(run_pytest, words, cause):
    assert cause in run_pytest(*words.split()).stderr


@pytest.mark.slow
def test_a_new_bug_fails_with_its_case_and_is_then_xfail(run_pytest, planted, tmp_path):
    first = run_pytest("-n", 2, *planted, "--junitxml", "junit.xml", "--fuzz-json", "run.json")
    assert first.returncode == 1, first.stdout
    failures = [f.text for f in ElementTree.parse(tmp_path / "junit.xml").iter("failure")]
    (entry,) = [e for e in Corpus(tmp_path / "fuzz-corpus").entries() if "planted" in e.title]
    assert entry.minimized
    command = f"To reproduce: python -m fuzz check fuzz-corpus/{entry.id}/case.py"
    assert any("def scenario" in text and command in text for text in failures)
    assert json.loads((tmp_path / "run.json").read_text())["programs"] == 4
    second = run_pytest(*planted)
    assert second.returncode == 0, second.stdout
    assert "xfailed" in second.stdout


def test_a_session_that_compiles_nothing_does_not_pass(run_pytest, environment):
    words = "--fuzz-programs 3 --fuzz-seed 1 --fuzz-focus wrappers --fuzz-device emulated".split()
    late = run_pytest(*words, "--fuzz-time", "0.001s")
    assert late.returncode == 2
    assert "error: the gate cannot pass: no program was run" in late.stdout
    environment["TORCHDYNAMO_DISABLE"] = "1"
    disabled = run_pytest(*words, "--fuzz-fail-on", "regression")
    assert disabled.returncode == 2
    assert "TORCHDYNAMO_DISABLE=1" in disabled.stdout


@pytest.mark.slow
def test_a_session_can_end_at_its_first_failure(run_pytest, planted):
    done = run_pytest(*planted, "--fuzz-programs", 1000, "--fuzz-no-minimize", "--fuzz-exitfirst")
    assert done.returncode == 1
    assert "stopping after 1 failure" in done.stdout


@pytest.mark.slow
def test_replay_is_one_item_for_each_entry(run_pytest, tmp_path, make_case, make_entry):
    entries = {
        "known": ("wrong", "compiling"),
        "fixed": ("wrong", 1),
        "back": ("pass", "compiling"),
    }
    for name, (verdict, term) in entries.items():
        entry = make_entry(name, records=[Record("2.1.0", "emulated", verdict)])
        Corpus(tmp_path / "c").add(entry, {"case.py": make_case(f"return x + {term}").source})
    done = run_pytest("-n", 2, "--fuzz-replay", "c", "--fuzz-device", "emulated")
    assert "1 failed, 1 passed, 1 xfailed" in done.stdout
    assert "FAILED compile-fuzz::replay[back]" in done.stdout


@pytest.mark.slow
def test_findings_come_back_from_socket_workers(run_pytest, planted, tmp_path, environment):
    with contextlib.ExitStack() as stack:
        workers = []
        for name in ("one", "two"):
            (folder := tmp_path / name).mkdir()
            command = [sys.executable, "-c", SERVER]
            server = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE)
            stack.enter_context(server)
            stack.callback(server.kill)
            workers += ["--tx", f"socket=127.0.0.1:{int(server.stdout.readline())}"]
        done = run_pytest("-d", "-v", *workers, *planted, "--fuzz-no-minimize")
    assert "[gw0]" in done.stdout, done.stdout + done.stderr
    assert "[gw1]" in done.stdout
    assert any("planted" in entry.title for entry in Corpus(tmp_path / "fuzz-corpus").entries())
    assert list(tmp_path.glob("*/**/fuzz-corpus")) == []


@pytest.mark.gpu
def test_a_campaign_runs_on_the_gpu_under_xdist(gpu_runner, run_pytest, tmp_path):
    words = (
        "--fuzz-programs 28 --fuzz-seed 1 --fuzz-no-minimize --fuzz-device cuda --fuzz-json r.json"
    )
    done = run_pytest("-n", 2, *words.split())
    result = json.loads((tmp_path / "r.json").read_text())
    assert (result["programs"], result["invalid"]) == (28, 0), done.stdout
