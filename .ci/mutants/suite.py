"""Runs single tests of the mutated build."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

Ending = Literal["passed", "failed", "timed out"]

# A mutant may loop and allocate without end.
MEMORY_KIB = 4 * 1024 * 1024
# These repeat a scenario's `v17` test, on a version in between or through a transport.
REPEATS = ("v15", "v16", "stdio", "http")


@dataclass(frozen=True)
class Baseline:
    """One test's run with no mutant on."""

    test: str
    ending: Ending
    seconds: float
    reached: list[int]


@dataclass(frozen=True)
class Suite:
    tests: Path
    program: Path
    tree: Path
    digest: str

    def names(self) -> list[str]:
        names = self.listed() - self.listed("--ignored")
        repeats = {
            name.removesuffix("v17") + end for name in names if name.endswith("::v17") for end in REPEATS
        }
        return sorted(names - repeats)

    def listed(self, *options: str) -> set[str]:
        lines = subprocess.check_output([self.tests, "--list", "--format=terse", *options], text=True)
        return {line.removesuffix(": test") for line in lines.splitlines()}

    def baseline(self, test: str, patience: float) -> Baseline:
        with tempfile.NamedTemporaryFile("r") as record:
            started = time.monotonic()
            ending = self.run(test, "MUTANTS_REACHED", record.name, patience)
            return Baseline(test, ending, time.monotonic() - started, sorted(set(map(int, record))))

    def run(self, test: str, variable: str, value: str, patience: float) -> Ending:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            # Tests start the program with an empty environment, so a script hands it the variable.
            script = Path(folder, "program")
            text = f'#!/bin/sh\n{variable}={shlex.quote(value)} exec {shlex.quote(str(self.program))} "$@"\n'
            # By the shell, since a file that another thread's child holds open for writing cannot be run.
            start = (
                f'printf %s "$1" >"$2" && chmod +x "$2" && ulimit -d {MEMORY_KIB} && exec "$3" --exact "$4"'
            )
            environment = {
                "PATH": os.environ["PATH"],
                "TMPDIR": folder,
                "VBCDX_FORGEJO_BIN": str(script),
                variable: value,
            }
            with subprocess.Popen(
                ["sh", "-c", start, "sh", text, script, self.tests, test],
                cwd=self.tree,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                return ending_of(process, patience)


def ending_of(process: subprocess.Popen[bytes], patience: float) -> Ending:
    """Waits for a test, and then ends whatever it started."""
    try:
        process.communicate(timeout=patience)
        return "passed" if process.returncode == 0 else "failed"
    except subprocess.TimeoutExpired:
        return "timed out"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
