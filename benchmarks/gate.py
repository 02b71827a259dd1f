"""How often `tpext diff --fail-on` fails, on simulated runs: the table of docs/share/diff.md."""

import random

from tpext.output.diff.change import judge
from tpext.output.diff.gate import Outcome, parse_limit
from tpext.output.diff.side import Key, Sample

RUNS = (5, 10, 20, 50)
REGRESSIONS = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5)


def steps(rng: random.Random, runs: int, noise: float, regression: float) -> Sample:
    """Log-normal lengths around 1 ms. One run in ten is disturbed, and takes up to three times as long."""
    values = [
        round(1e6 * (1 + regression) * rng.lognormvariate(0, noise) * (rng.uniform(1, 3) if rng.random() < 0.1 else 1))
        for _ in range(runs)
    ]
    return Sample(values, list(values), list(values))


def outcomes(text: str, runs: int, noise: float, regression: float, pairs: int) -> list[Outcome]:
    rng, limit = random.Random(runs), parse_limit(text)
    changes = (
        judge(limit.metric, Key("step"), steps(rng, runs, noise, 0), steps(rng, runs, noise, regression), 0)
        for _ in range(pairs)
    )
    return [Outcome(limit, change) for change in changes]


def failure_rate(found: list[Outcome]) -> float:
    return sum(one.result == "failed" for one in found) / len(found)


def _cell(found: list[Outcome]) -> str:
    """The shares that exit with 3 and with 4."""
    undecided = sum(one.is_past and one.result == "undecided" for one in found) / len(found)
    return f"{100 * failure_rate(found):.1f} + {100 * undecided:.1f}"


def main() -> None:
    print("| noise | runs a side | " + " | ".join(f"+{regression:.0%}" for regression in REGRESSIONS) + " |")
    print("|---" * (len(REGRESSIONS) + 2) + "|")
    for noise in (0.03, 0.15):
        for runs in RUNS:
            cells = (_cell(outcomes("step.p50>+10%", runs, noise, regression, 2000)) for regression in REGRESSIONS)
            print(f"| {noise:.0%} | {runs} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
