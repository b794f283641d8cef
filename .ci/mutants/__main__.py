"""Mutation testing of the engine and the policy. docs/testing.md explains it."""

import argparse
import json
import os
import re
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from build import build
from suite import Baseline, Suite
from switches import Mutant, list_mutants

ROOT = Path(__file__).resolve().parents[2]
SCRATCH = ROOT / "target/mutants"
EXPLAINED = Path(__file__).with_name("explained.json")

# The tests that are aimed at the engine. They run first, and they alone run for an explained mutant.
AIMED = "engine::"
# These reach the engine only in the built program.
SPAWNING = "transports::stdio::"
# Slow, or about something else. Leaving a test out can only add survivors.
LEFT_OUT = re.compile(
    r"packaging::|properties::|arguments::(effects|routes)|ci::crashes|serve::isolation|limits::"
)
SLOWEST_SECONDS = 10


def baselines(suite: Suite, pattern: str, pool: ThreadPoolExecutor) -> list[Baseline]:
    """The tests that reach a mutant and pass without one. The record lasts until a file changes."""
    record = SCRATCH / f"baselines-{suite.digest}.jsonl"
    record.touch()
    known = {
        run.test: run for line in record.read_text().splitlines() if (run := Baseline(**json.loads(line)))
    }
    names = [name for name in suite.names() if re.search(pattern, name) and not LEFT_OUT.match(name)]
    with record.open("a", buffering=1) as lines:
        missing = [name for name in names if name not in known]
        for run in pool.map(lambda name: suite.baseline(name, SLOWEST_SECONDS), missing):
            known[run.test] = run
            if run.ending != "failed":
                print(json.dumps(asdict(run)), file=lines)
    runs = [known[name] for name in names]
    if failed := [run.test for run in runs if run.reached and run.ending == "failed"]:
        raise SystemExit(f"These fail with no mutant on: {', '.join(failed)}")
    spawning = [run for run in runs if run.test.startswith(SPAWNING)]
    if spawning and not any(run.reached for run in spawning):
        raise SystemExit("The switch does not reach the built program.")
    return [run for run in runs if run.reached and run.ending == "passed"]


def in_order(runs: list[Baseline], kills: Counter[str]) -> list[Baseline]:
    """Aimed tests, those that have killed, and then the quickest of each file, the next quickest and so on."""
    seen: Counter[str] = Counter()
    ranked = []
    for run in sorted(runs, key=lambda run: run.seconds):
        file = "::".join(run.test.split("::")[:2])
        seen[file] += 1
        cost = seen[file] * run.seconds
        ranked.append(((not run.test.startswith(AIMED), -kills[run.test] / run.seconds, cost), run))
    return [run for _, run in sorted(ranked, key=lambda pair: pair[0])]


def killer(suite: Suite, mutant: Mutant, runs: list[Baseline]) -> tuple[str, str] | None:
    """The first test that does not pass, and how it ends. It runs twice, so that no fluke counts."""
    for run in runs:
        attempt = (run.test, "MUTANT", str(mutant.number), 2 + 5 * run.seconds)
        if suite.run(*attempt) != "passed" and (ending := suite.run(*attempt)) != "passed":
            return run.test, ending
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog=".ci/mutants", description=__doc__)
    parser.add_argument("mutants", nargs="?", default="", help="only the mutants that this pattern finds")
    parser.add_argument("--tests", default="", help="only the tests that this pattern finds")
    parser.add_argument("--most", type=int, help="at most this many tests for a mutant")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="tests to run at once")
    options = parser.parse_args()

    explained: dict[str, str] = json.loads(EXPLAINED.read_text())
    listed = list_mutants(ROOT)
    suite, viable = build(ROOT, SCRATCH, listed)
    print(f"{len(viable)} of {len(listed)} mutants compile", flush=True)
    chosen = [mutant for mutant in viable if re.search(options.mutants, mutant.key)]
    kills: Counter[str] = Counter()

    def judge(mutant: Mutant) -> str:
        reaching = [run for run in runs if mutant.number in run.reached]
        if mutant.key in explained:
            reaching = [run for run in reaching if run.test.startswith(AIMED)]
        test, ending = killer(suite, mutant, in_order(reaching, kills)[: options.most]) or ("", "")
        if mutant.key in explained:
            verdict = "WRONGLY EXPLAINED" if test else "explained"
        else:
            verdict = {"failed": "killed", "timed out": "hung", "": "SURVIVED"}[ending]
        kills[test] += 1
        print(f"{verdict}\t{mutant.key}\tline {mutant.line}\t{test}\n", end="", flush=True)
        return verdict

    with ThreadPoolExecutor(options.jobs) as pool:
        runs = baselines(suite, options.tests, pool)
        print(f"{len(runs)} tests reach a mutant, and pass with none on", flush=True)
        verdicts = Counter(pool.map(judge, chosen))
    gone = explained.keys() - {mutant.key for mutant in viable}
    for key in gone:
        print(f"NO SUCH MUTANT\t{key}")
    print(f"{len(chosen)} mutants: {', '.join(f'{count} {verdict}' for verdict, count in verdicts.items())}")
    return int(not chosen or bool(gone) or any(verdict.isupper() for verdict in verdicts))


if __name__ == "__main__":
    sys.exit(main())
