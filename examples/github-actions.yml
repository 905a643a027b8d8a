# Fuzzes a change in four shards, and joins their findings into one report.
# Copy it to .github/workflows/, and set the repository variable COMPILE_FUZZ to what pip should
# install: a path in your checkout, or git+https://... for your clone of compile-fuzz.
name: compile-fuzz

on:
  pull_request:

env:
  COMPILE_FUZZ: ${{ vars.COMPILE_FUZZ }}

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install the torch to compare with
        run: python -m venv /tmp/base && /tmp/base/bin/pip install torch numpy
      - name: Install the torch under test
        run: pip install torch # your build of the change goes here
      - run: pip install "$COMPILE_FUZZ"
      - name: Fuzz
        run: >-
          pytest -n auto --junitxml junit.xml
          --fuzz-programs 2000 --fuzz-seed ${{ github.run_id }} --fuzz-shard ${{ matrix.shard }}/4
          --fuzz-against /tmp/base/bin/python --fuzz-fail-on regression
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: corpus-${{ matrix.shard }}
          path: fuzz-corpus
          include-hidden-files: true

  report:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Install what reading a corpus needs
        run: pip install pygments tabulate && pip install --no-deps "$COMPILE_FUZZ"
      - uses: actions/download-artifact@v4
        with:
          pattern: corpus-*
          path: shards
      - run: |
          python -m fuzz merge shards/* --corpus merged
          python -m fuzz report merged -o report.html
          python -m fuzz report merged --format markdown -o "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: |
            report.html
            merged
