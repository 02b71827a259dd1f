# A GitHub Actions workflow: copy it to .github/workflows/. Each push to main stores a recording of the page as the
# baseline. Each pull request is compared with that, gets the comparison as a comment, and fails on a regression.
name: gpu

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read
  pull-requests: write

env:
  # The page to record. It ends the recording itself, with tpextRecorder.finish().
  PAGE: examples/ci/index.html
  # Where pip finds tpext: file:// and a folder, or git+ and the address of a repository.
  TPEXT: file://${{ github.workspace }}

jobs:
  compare:
    # This machine has no GPU, so counts are exact and times are rough. On one that has, drop --software and
    # tighten the limit on time.
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "tpext[record] @ $TPEXT"
      - uses: actions/cache/restore@v4
        with:
          path: baseline.jsonl
          key: gpu-baseline-${{ github.sha }}
          restore-keys: gpu-baseline-

      - id: record
        run: tpext record "$PAGE" -o new.jsonl --software --timeout 120

      # Exits with 3 on a regression, and with 4 on a change past a limit that may be noise: then record more steps.
      # With no baseline, as when the cache has dropped it, it fails too: run this workflow on main again.
      - id: compare
        if: github.event_name == 'pull_request'
        run: >-
          tpext diff baseline.jsonl new.jsonl -o comment.md
          --fail-on 'step.p50>+50%' --fail-on 'syncs>+0' --fail-on 'leaked>+0' --fail-on 'late_pipelines>+0'
      - if: ${{ !cancelled() && hashFiles('comment.md') != '' }}
        run: gh pr comment "${{ github.event.number }}" --body-file comment.md --edit-last --create-if-none
        env:
          GH_TOKEN: ${{ github.token }}

      - id: keep
        if: github.event_name == 'push'
        run: mv new.jsonl baseline.jsonl
      - if: github.event_name == 'push'
        uses: actions/cache/save@v4
        with:
          path: baseline.jsonl
          key: gpu-baseline-${{ github.sha }}
