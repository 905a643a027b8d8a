"""The folders of source stay small, and their imports run one way."""

import collections
import graphlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGES = "corpus", "fuzz", "generators", "oracles"
FILES = [
    path.relative_to(ROOT)
    for package in PACKAGES
    for path in (ROOT / package).rglob("*.py")
    if "cases" not in path.relative_to(ROOT).parts
]


def imported(file):
    return re.findall(r"^ *(?:from|import) ([\w.]+)", (ROOT / file).read_text(), re.M)


def test_no_folder_has_more_than_twenty_modules():
    counts = collections.Counter(file.parent for file in FILES if file.name != "__init__.py")
    assert [folder for folder, count in counts.items() if count > 20] == []


@pytest.mark.parametrize("package", ["corpus", "generators", "oracles"])
def test_a_lower_package_imports_no_other(package):
    names = {n.partition(".")[0] for f in FILES if f.parts[0] == package for n in imported(f)}
    assert names.intersection(PACKAGES) == {package}


def test_no_two_folders_of_the_controller_import_each_other():
    needs = collections.defaultdict(set)
    for file in (file for file in FILES if file.parts[0] == "fuzz"):
        own = Path(file.parts[1]).stem
        needs[own] |= {n.split(".")[1] for n in imported(file) if n.startswith("fuzz.")} - {own}
    assert needs["values"] == set()
    graphlib.TopologicalSorter(needs).prepare()  # which raises for a circle


def test_the_map_in_the_docs_has_every_folder():
    page = (ROOT / "docs" / "extending.md").read_text()
    folders = {file.parent for file in FILES if len(file.parts) > 2}
    assert [f for f in sorted(folders) if f"{f.name}/`" not in page] == []
