"""`watch`, `fuzz.watch` and `fuzz.assert_same`, as users run them."""

import json
import signal
import subprocess
import sys
from argparse import Namespace

import pytest
import torch

import fuzz
from fuzz.cli.commands import watch
from oracles.case import Case
from oracles.watch.report import GraphReport, ProcessReport

RANK = """
import os, torch, torch.distributed as dist
def backend(graph, inputs):
    for node in graph.graph.nodes:
        if node.target is torch.tanh and dist.get_rank() == 1:
            node.target = torch.sigmoid
    graph.recompile()
    return graph.forward
class Net(torch.nn.Linear):
    def forward(self, x):
        return torch.tanh(super().forward(x))
dist.init_process_group("gloo")
model = torch.compile(torch.nn.parallel.DistributedDataParallel(Net(4, 4)), backend=backend)
for _ in range(3):
    model(torch.randn(2, 4)).sum().backward()
dist.destroy_process_group()
"""


def sigmoid_for_tanh(graph, inputs):
    for node in graph.graph.find_nodes(op="call_function", target=torch.tanh):
        node.target = torch.sigmoid
    graph.recompile()
    return graph.forward


class Activation(torch.nn.Module):
    def forward(self, x):
        return torch.tanh(x)


class Net(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer, self.act = torch.nn.Linear(4, 4), Activation()

    def forward(self, x, *, mask):
        return {"y": self.act(self.layer(x)) * mask}


@pytest.fixture(autouse=True)
def fresh_dynamo():
    yield
    torch._dynamo.reset()


def test_the_one_wrong_rank_of_torchrun_is_named(cli, tmp_path, environment):
    (tmp_path / "train.py").write_text(RANK)
    environment["GLOO_SOCKET_IFNAME"] = "lo"
    launcher = "-m", "torch.distributed.run", "--standalone", "--local-addr", "127.0.0.1"
    command = sys.executable, *launcher, "--nproc-per-node", 2, "train.py"
    done = cli("watch", "--json", "result.json", "--", *command)
    assert done.status == 1, done.err
    results = json.loads((tmp_path / "result.json").read_text())["results"]
    assert [(r["graph"]["rank"], r["verdict"]) for r in results] == [(0, "pass"), (1, "wrong")]
    assert results[1]["cause"]["operator"] == "aten.tanh"
    assert "torch.tanh" in (tmp_path / results[1]["path"]).read_text()
    assert "stale guard" in done.err


@pytest.mark.parametrize(("code", "status"), [("print('mine')", 2), ("print('mine'); exit(7)", 7)])
def test_a_command_keeps_its_output_its_failure_and_its_own_start_up(
    cli, tmp_path, environment, code, status
):
    (tmp_path / "site").mkdir()
    (tmp_path / "site" / "sitecustomize.py").write_text("import os; os.environ['OWN'] = 'ran'")
    environment["PYTHONPATH"] += f":{tmp_path / 'site'}"
    job = f"import os, sys; assert os.environ['OWN'] and 'torch' not in sys.modules; {code}"
    done = cli("watch", "--", "env", "-u", "OWN", sys.executable, "-c", job)
    assert (done.status, done.out) == (status, "mine\n"), done.err
    assert "nothing was judged" in done.err
    assert not (tmp_path / "fuzz-corpus").exists()


def test_a_pass_says_how_many_graphs_it_leaves_out(monkeypatch, capsys):
    graphs = [GraphReport(1, "f", calls=1, checked=1), GraphReport(2, "g", calls=1)]
    monkeypatch.setattr(
        watch, "read_reports", lambda _: [ProcessReport("python", 1, graphs=graphs)]
    )
    args = Namespace(stray=[], script_arguments=["true"], patch=[], corpus=None, json=None)
    assert watch.main(Namespace(**vars(args), calls=None, every=None), None) == 0
    assert "pass, apart from 1 graph that could not be checked" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "said"),
    [((), "after --"), (("python", "a.py"), "after --"), (("--", "no-such"), "cannot run no-such")],
)
def test_a_missing_command_is_refused(cli, words, said):
    done = cli("watch", *words)
    assert (done.status, said in done.err) == (2, True), done.err


def test_a_signal_reaches_the_job(tmp_path, environment):
    job = "import signal as s; s.signal(15, lambda *_: exit(9)); print(flush=True); s.pause()"
    command = [sys.executable, "-m", "fuzz", "watch", "--", sys.executable, "-c", job]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as watch:
        watch.stdout.readline()
        watch.send_signal(signal.SIGTERM)
    assert watch.returncode == 9


@pytest.mark.slow
def test_a_fault_in_inductor_gives_a_small_case_and_a_workaround(cli, cases, tmp_path):
    script, patch = cases.parent.parent / "examples/train.py", cases / "patches/silu_slope.py"
    done = cli("watch", "--patch", patch, "--", sys.executable, script, "--steps", 2)
    assert done.status == 1, done.err
    assert all(said in done.err for said in ("0.act (SiLU)", "aten.silu", "workaround: import"))
    (saved,) = tmp_path.glob("fuzz-corpus/*/case.py")
    assert Case.read(saved).lines <= 15


def test_a_block_sees_graphs_from_before_it_and_none_after_it():
    f = torch.compile(lambda x: torch.tanh(x), backend=sigmoid_for_tanh)
    f(torch.ones(2))
    with fuzz.watch() as seen:
        f(torch.ones(2))
    f(torch.ones(2))
    assert [(r.verdict, r.graph["calls"]) for r in seen.results] == [("wrong", 1)]


def test_assert_same_names_the_module_and_the_operator():
    with pytest.raises(AssertionError, match=r"(?s)act \(Activation\).*aten\.tanh"):
        fuzz.assert_same(torch.compile(Net(), backend=sigmoid_for_tanh), torch.ones(4), mask=2)


def test_assert_same_passes_a_right_model_and_leaves_it_no_gradient():
    model = Net()
    fuzz.assert_same(torch.compile(model, backend="aot_eager"), torch.ones(4), mask=torch.ones(4))
    assert model.layer.weight.grad is None


def test_assert_same_tries_the_backward_pass():
    def backend(graph, inputs):
        return lambda *given: [2 * y - y.detach() for y in graph(*given)]

    with pytest.raises(AssertionError, match="gradient of layer"):
        fuzz.assert_same(torch.compile(Net(), backend=backend), torch.ones(4), mask=2)


def test_assert_same_does_not_pass_what_it_has_not_checked():
    with pytest.raises(AssertionError, match="nothing was checked"):
        fuzz.assert_same(lambda x: x, torch.ones(2))


@pytest.mark.gpu
def test_a_cuda_graph_is_checked_once_it_replays(gpu_runner):
    model, x = Net().cuda(), torch.ones(4, device="cuda")
    with fuzz.watch() as seen:
        compiled = torch.compile(model, mode="reduce-overhead")
        for step in range(6):
            compiled(x + step, mask=2)["y"].sum().backward()
            model.zero_grad()
    (result,) = seen.results
    assert (result.verdict, result.unjudged) == ("pass", []), seen.summary
    assert result.graph["replays"] and result.graph["checked_backward"] == result.graph["checked"]
