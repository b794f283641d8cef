"""Writes every mutant into one copy of the source, each behind a switch."""

import json
import re
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

MUTATED = ["src/domain/engine/*.rs", "src/domain/policy.rs"]
CONSTANT = re.compile(r"\bconst ([A-Z_]+): ([^=]+) = ([^;]+);")
ARM = re.compile(r"/\*<(\d+)\*/.*?/\*>\*/", re.DOTALL)

Span = tuple[int, int]


@dataclass(frozen=True)
class Mutant:
    number: int
    key: str
    """The file, the function and the mutation. No line, so that it outlasts an edit."""
    file: str
    line: int
    span: Span
    replacement: str
    body: Span
    """The function's body, or the constant's value, that holds `span`."""


def list_mutants(root: Path) -> list[Mutant]:
    command = ["cargo", "mutants", "--list", "--json", *(f"--file={glob}" for glob in MUTATED)]
    listed = json.loads(subprocess.check_output(command, cwd=root))
    sources = {file: (root / file).read_text() for file in {entry["file"] for entry in listed}}
    bodies = [(file, found.span(3)) for file, text in sources.items() for found in CONSTANT.finditer(text)]
    bodies += [(entry["file"], span_of(entry, sources)) for entry in listed if entry["genre"] == "FnValue"]

    mutants = []
    seen: Counter[str] = Counter()
    listed.sort(key=lambda entry: (entry["file"], span_of(entry, sources)))
    for number, entry in enumerate(listed):
        file, (start, end) = entry["file"], span_of(entry, sources)
        around = [body for its_file, body in bodies if its_file == file and body[0] <= start <= body[1]]
        if not around:
            raise SystemExit(f"No function or constant was found around {entry['name']}")
        body = min(around)
        key = f"{Path(file).name}: {entry['name'].split(': ', 1)[1]}"
        if entry["function"] is None:
            key += f" in {CONSTANT.findall(sources[file], 0, body[1] + 1)[-1][0]}"
        seen[key] += 1
        key += f" ({seen[key]})" if seen[key] > 1 else ""
        line = entry["span"]["start"]["line"]
        mutants.append(Mutant(number, key, file, line, (start, end), entry["replacement"], body))
    return mutants


def span_of(entry: dict[str, Any], sources: dict[str, str]) -> Span:
    lines = sources[entry["file"]].splitlines(keepends=True)
    start, end = (
        sum(map(len, lines[: place["line"] - 1])) + place["column"] - 1
        for place in (entry["span"]["start"], entry["span"]["end"])
    )
    return start, end


def with_switches(root: Path, mutants: list[Mutant]) -> dict[str, str]:
    """The files that differ from the project's, by path."""
    sources = {str(path.relative_to(root)): path.read_text() for glob in MUTATED for path in root.glob(glob)}
    changed = {
        file: with_arms(text, [mutant for mutant in mutants if mutant.file == file])
        for file, text in sources.items()
    }
    constants = [
        found[1]
        for file, text in sources.items()
        for found in CONSTANT.finditer(text)
        if any((mutant.file, mutant.body) == (file, found.span(3)) for mutant in mutants)
    ]
    for name in constants:
        changed = {file: with_function_for(name, text) for file, text in changed.items()}
    changed["src/lib.rs"] = f"#![allow(warnings)]\n{(root / 'src/lib.rs').read_text()}mod switch;\n"
    changed["src/switch.rs"] = Path(__file__).with_name("switch.rs").read_text()
    return changed


def with_arms(source: str, mutants: list[Mutant]) -> str:
    """Starts each body with a mutated copy of itself for each of its mutants."""
    text = source
    for mutant in sorted(mutants, key=lambda mutant: mutant.body, reverse=True):
        (opens, closes), (start, end) = mutant.body, mutant.span
        copy = source[opens:start] + mutant.replacement + source[end:closes]
        arm = f"if crate::switch::is_on({mutant.number}) {{ return {{ {copy} }}; }}"
        text = f"{text[:opens]}\n/*<{mutant.number}*/ {arm} /*>*/\n{text[opens:]}"
    return text


def with_function_for(constant: str, text: str) -> str:
    """A constant cannot read a switch, so it becomes a function, and each use of it a call."""
    declaration = rf"\bconst {constant}: ([^=]+) = ((?:\s*/\*<.*?/\*>\*/)*[^;]+);"
    text = re.sub(declaration, rf"fn {constant}() -> \1 {{ \2 }}", text, flags=re.DOTALL)
    use = rf"(^use [^;]+;|\bfn {constant})|\b{constant}\b"
    return re.sub(use, lambda found: found[1] or f"{constant}()", text, flags=re.MULTILINE)


def mutant_at(text: str, line: int) -> int | None:
    """The number of the mutant whose arm has this line of a file from `with_switches`."""
    for arm in ARM.finditer(text):
        if text.count("\n", 0, arm.start()) < line <= text.count("\n", 0, arm.end()) + 1:
            return int(arm[1])
    return None
