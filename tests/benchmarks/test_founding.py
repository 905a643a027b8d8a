import contextlib

from benchmarks import founding


def test_a_campaign_without_time_misses_every_bug(runner, monkeypatch, capsys):
    monkeypatch.setattr(founding, "Runner", lambda setup: contextlib.nullcontext(runner))
    monkeypatch.setattr("sys.argv", ["founding", "1", "--time", "0.001s"])
    assert founding.main() == 1
    assert capsys.readouterr().out.count("missed") == len(founding.FOUNDING)
