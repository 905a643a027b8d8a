from benchmarks import regrowth


def test_every_near_miss_is_its_case_with_one_edit():
    assert sorted(regrowth.EDITS) == sorted(path.stem for path in regrowth.FOLDER.glob("*.py"))
    for name in regrowth.EDITS:
        assert regrowth.near_miss(name).source != (regrowth.FOLDER / f"{name}.py").read_text()
