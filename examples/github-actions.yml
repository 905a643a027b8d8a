# Fuzzes the diff of a pull request to PyTorch in four shards, and joins their findings.
# Copy it to .github/workflows/, and set COMPILE_FUZZ to what pip should install: a path in your
# checkout, or git+https://... for your clone of compile-fuzz. It is written here, not kept in a
# repository variable or secret, because pull requests from forks get neither.
name: compile-fuzz

on:
  pull_request:
    paths: ["torch/**.py"]

permissions:
  contents: read

env:
  COMPILE_FUZZ: ./third_party/compile-fuzz

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
          fetch-depth: 2 # the merge commit and its base
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install the torch that the diff applies to
        # The nightly nearest to the base, or your build of the base. Its CUDA build brings Triton.
        run: pip install --pre torch --index-url https://download.pytorch.org/whl/nightly/cu132
      - run: pip install "$COMPILE_FUZZ"
      - name: Fuzz the diff
        # It runs outside the checkout, whose own torch/ is not built.
        working-directory: ${{ runner.temp }}
        run: |
          git -C "$GITHUB_WORKSPACE" diff HEAD^ HEAD > change.diff
          pytest -n auto --junitxml "$GITHUB_WORKSPACE/junit.xml" \
            --fuzz-patch change.diff --fuzz-against stock --fuzz-fail-on regression \
            --fuzz-programs 1200 --fuzz-seed ${{ github.run_id }} --fuzz-shard ${{ matrix.shard }}/4 \
            --fuzz-corpus "$GITHUB_WORKSPACE/fuzz-corpus"
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: junit-${{ matrix.shard }}
          path: junit.xml
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: corpus-${{ matrix.shard }}
          path: fuzz-corpus
          include-hidden-files: true # .campaigns

  report:
    needs: shard
    if: always()
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: true
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install without torch, which reading a corpus does not need
        run: |
          pip install uv
          printf '%s\n' torch triton > /tmp/unneeded.txt
          uv pip install --system --excludes /tmp/unneeded.txt "$COMPILE_FUZZ"
      - uses: actions/download-artifact@v7
        with:
          pattern: corpus-*
          path: shards
      - run: |
          compile-fuzz merge shards/* --corpus merged
          compile-fuzz report merged -o report.html
          compile-fuzz report merged --format markdown -o "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        with:
          name: report
          path: |
            report.html
            merged
          include-hidden-files: true # .campaigns
