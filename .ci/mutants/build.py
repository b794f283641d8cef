"""Builds the test suite once, in a scratch copy of the project that holds every mutant that compiles."""

import hashlib
import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from suite import Suite
from switches import Mutant, mutant_at, with_switches

# Without these the tests need nothing outside the build, and start several times faster.
OUTSIDE = {"FORGE_BIN": "", "FORGEJO_SWAGGER": "", "POSTGRES_URL": ""}


def build(root: Path, scratch: Path, mutants: list[Mutant]) -> tuple[Suite, list[Mutant]]:
    """Gives the suite and the mutants in it. The compiler's errors say which to leave out."""
    tree, files = scratch / "tree", project_files(root)
    sources = {path: content for path, content in files.items() if path.startswith("src/")}
    known_broken = scratch / f"broken-{digest(sources)}.json"
    broken = set(json.loads(known_broken.read_text()) if known_broken.exists() else [])
    while True:
        viable = [mutant for mutant in mutants if mutant.number not in broken]
        changed = with_switches(root, viable)
        copy = files | {path: text.encode() for path, text in changed.items()}
        write_changes(tree, copy)
        compiled, messages = compile_suite(tree, scratch / "target")
        if compiled:
            programs = {m["target"]["name"]: Path(m["executable"]) for m in messages if m.get("executable")}
            return Suite(programs["suite"], programs["vbcdx-forgejo"], tree, digest(copy)), viable
        errors = [m["message"] for m in messages if m.get("message", {}).get("level") == "error"]
        blamed = {
            number
            for error in errors
            for file, line in places(error)
            if (number := mutant_at(changed.get(file, ""), line)) is not None
        }
        if not blamed:
            raise SystemExit("".join(error["rendered"] for error in errors) + "The build failed.")
        broken |= blamed
        known_broken.write_text(json.dumps(sorted(broken)))


def project_files(root: Path) -> dict[str, bytes]:
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", ":!.ci"]
    paths = subprocess.check_output(command, cwd=root, text=True).split("\0")
    return {path: (root / path).read_bytes() for path in paths if (root / path).is_file()}


def digest(files: dict[str, bytes]) -> str:
    return hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:16]


def write_changes(tree: Path, files: dict[str, bytes]) -> None:
    """Cargo rebuilds by a file's time, so one that is the same is left alone."""
    for path in tree.rglob("*"):
        if path.is_file() and str(path.relative_to(tree)) not in files:
            path.unlink()
    for name, content in files.items():
        path = tree / name
        if not path.exists() or path.read_bytes() != content:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)


def compile_suite(tree: Path, target: Path) -> tuple[bool, list[Any]]:
    command = ["cargo", "test", "--locked", "--test=suite", "--no-run", "--message-format=json"]
    environment = os.environ | OUTSIDE | {"CARGO_TARGET_DIR": str(target)}
    cargo = subprocess.run(command, cwd=tree, env=environment, stdout=subprocess.PIPE, check=False)
    return cargo.returncode == 0, [json.loads(line) for line in cargo.stdout.splitlines()]


def places(error: dict[str, Any]) -> Iterator[tuple[str, int]]:
    """Where an error is, and for one inside a macro also where that was called."""
    for span in error["spans"]:
        is_primary = span["is_primary"]
        while span and is_primary:
            yield span["file_name"], span["line_start"]
            span = span["expansion"] and span["expansion"]["span"]
