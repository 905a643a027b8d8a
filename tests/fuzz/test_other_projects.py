"""The installed package among other people's files, and on other systems."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fuzz

ROOT = Path(fuzz.__file__).parent.parent
COLLECT = "--co", "-q", "--fuzz-programs", 3
# Replaces the work of a program, so that these tests start no target.
CONFTEST = """
import os, pytest

@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    def runtest():
        assert not item.name.endswith(os.environ.get("FAILING", "none"))
    item.runtest = runtest
"""


@pytest.fixture
def python(tmp_path, environment):
    (tmp_path / "project").mkdir()

    def run(*words, **variables):
        return subprocess.run(
            [sys.executable, *map(str, words)],
            cwd=tmp_path / "project",
            env=environment | variables,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def project(tmp_path, python):
    return tmp_path / "project"


@pytest.fixture
def crowded(project):
    """A project whose own modules have the names of all four packages."""
    for name in ("fuzz", "corpus", "oracles"):
        (project / name).mkdir()
        (project / name / "__init__.py").write_text("MINE = True")
    (project / "generators.py").write_text("MINE = True")
    return project


def programs(done):
    return re.findall(r"program\[(\d+)-(\d+)\]", done.stdout)


@pytest.mark.parametrize("words", [(), ("-p", "fuzz.pytest_plugin")])
def test_a_project_keeps_its_own_packages_and_options(python, crowded, words):
    (crowded / "conftest.py").write_text(
        "def pytest_addoption(parser): parser.addoption('--fuzz-seed')"
    )
    (crowded / "test_mine.py").write_text(
        "import sys\nassert 'fuzz' not in sys.modules and 'compile_fuzz_entry' in sys.modules\n"
        "import fuzz, generators\n"
        "def test_mine(request):\n"
        "    assert fuzz.MINE and generators.MINE and request.config.option.fuzz_seed == '5'"
    )
    done = python("-m", "pytest", *words, "--fuzz-seed=5")
    assert "1 passed" in done.stdout, done.stdout + done.stderr


def test_a_campaign_starts_in_a_project_with_its_own_packages(python, crowded):
    done = python("-m", "pytest", *COLLECT, "--fuzz-seed", 7)
    assert programs(done) == [("7", "0"), ("7", "1"), ("7", "2")], done.stdout + done.stderr


def test_help_lists_the_options(python):
    assert "--fuzz-seed" in python("-m", "pytest", "--help").stdout


def test_the_command_is_not_misled_by_modules_in_the_working_folder(python, crowded):
    command = Path(sys.executable).with_name("compile-fuzz")
    path = os.pathsep.join([str(crowded), str(ROOT)])
    installed = python(command, "list", "--help", PYTHONPATH=path)
    assert installed.returncode == 0, installed.stderr
    (crowded / "fuzz" / "__init__.py").unlink()
    (crowded / "tabulate.py").write_text("raise SystemExit('mine')")
    assert python("-m", "fuzz", "list", "--help").stdout == installed.stdout


@pytest.mark.slow
def test_last_failed_runs_the_same_program_again(python, project):
    (project / "conftest.py").write_text(CONFTEST)
    words = "-m", "pytest", "-v", "--fuzz-programs", 3
    seed = programs(python(*words, FAILING="-1]"))[0][0]
    assert programs(python(*words))[0][0] != seed
    assert programs(python(*words, "--lf")) == [(seed, "1")]


@pytest.mark.parametrize("mode", ["loadfile", "loadscope"])
@pytest.mark.slow
def test_grouping_schedulers_use_every_worker(python, project, mode):
    (project / "conftest.py").write_text(CONFTEST)
    done = python("-m", "pytest", "-v", "-n", 2, "--dist", mode, "--fuzz-programs", 8)
    assert set(re.findall(r"\[(gw\d)\].*PASSED", done.stdout)) == {"gw0", "gw1"}, done.stdout


@pytest.mark.parametrize("in_environment", [False, True])
def test_a_patch_in_another_project_does_not_move_the_rootdir(python, project, in_environment):
    (other := project.parent / "other").mkdir()
    (other / "pytest.ini").write_text("[pytest]\naddopts = --no-such-option")
    (other / "conftest.py").write_text("raise RuntimeError")
    (other / "patch.py").write_text("")
    patch = "--fuzz-patch", str(other / "patch.py")
    words, addopts = ((), " ".join(patch)) if in_environment else (patch, "")
    done = python("-m", "pytest", "--co", "--fuzz-programs", 2, *words, PYTEST_ADDOPTS=addopts)
    assert f"rootdir: {project}\n" in done.stdout, done.stdout + done.stderr
    assert (done.returncode, len(programs(done))) == (0, 2)


@pytest.mark.parametrize("system", ["darwin", "win32"])
def test_other_systems_get_one_line(python, system):
    imports = (
        "import fuzz.cli.main, fuzz.__main__, sys" if system == "darwin" else "import sys, enum"
    )
    start = "from fuzz.__main__ import main; sys.exit(main())"
    done = python("-c", f"{imports}; sys.platform = {system!r}; {start}", "doctor")
    assert done.returncode == 2
    assert re.fullmatch("error: .* on Linux only.*\n", done.stderr)


def test_the_plugin_refuses_other_systems(python, project):
    (project / "conftest.py").write_text("import sys; sys.platform = 'darwin'")
    done = python("-m", "pytest", *COLLECT)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert "on Linux only" in done.stderr


def test_every_installed_package_is_marked_as_typed(python):
    check = (
        "from importlib.resources import files\n"
        "for name in ('fuzz', 'corpus', 'generators', 'oracles'):\n"
        "    assert (files(name) / 'py.typed').is_file()"
    )
    assert python("-c", check, PYTHONPATH="").returncode == 0


def test_the_example_workflow_suits_forks_and_keeps_its_results():
    text = (Path(__file__).parents[2] / "examples" / "github-actions.yml").read_text()
    assert not re.search(r"\{\{\s*(vars|secrets)\.", text)
    assert re.search(r"--pre torch --index-url \S+/nightly/", text), "--pre alone gives a release"
    uploads = [step for step in text.split("      - ") if "upload-artifact" in step]
    assert any("path: junit.xml" in step and "always()" in step for step in uploads)
    corpora = [step for step in uploads if re.search("fuzz-corpus|merged", step)]
    assert ["include-hidden-files: true" in step for step in corpora] == [True, True]
