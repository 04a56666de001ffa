"""Cuts what psql has printed into the outputs of a script's statements."""

import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import NamedTemporaryFile

# The line below the names of a result's columns.
RULE = re.compile(r"-+(\+-+)*")

PLAN = re.compile(r"\bexplain\b|\bexplain_\w+\s*\(|_explain\s*\(", re.IGNORECASE)

# CREATE INDEX says where maps will be slower than the index.
ADVICE = re.compile(r"^NOTICE:  .*maps? can .* index .*\n(?:(?:DETAIL|HINT):.*\n)*", re.MULTILINE)


@dataclass(frozen=True)
class Difference:
    line: int
    statement: str
    expected: list[str]
    actual: list[str]


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode(errors="replace").split("\n")


class Script:
    def __init__(self, path: Path) -> None:
        self.lines = read_lines(path)
        self.echoed = list(self.find_echoed())

    def find_echoed(self) -> Iterator[int]:
        """The numbers of the lines that psql prints.  It leaves out the rows for a COPY."""
        rows: set[int] = set()
        start = None
        for number, line in enumerate(self.lines):
            if line == "\\." and start is not None:
                rows.update(range(start + 1, number + 1))
                start = None
            elif re.search(r"\bfrom stdin\b", line, re.IGNORECASE):
                start = number
        return (n for n, line in enumerate(self.lines) if line and n not in rows)

    def outputs(self, path: Path) -> dict[int, list[str]]:
        """What was printed after each line.  diff tells that from the echo of the script."""
        printed = [line for line in read_lines(path) if line]
        with NamedTemporaryFile("w") as echo:
            echo.write("".join(self.lines[n] + "\n" for n in self.echoed))
            echo.flush()
            formats = ["--old-line-format=-", "--new-line-format=+", "--unchanged-line-format=="]
            steps = subprocess.run(
                ["diff", "--text", "--minimal", *formats, echo.name, "-"],
                input="".join(line + "\n" for line in printed),
                capture_output=True,
                text=True,
                check=False,
            ).stdout
        outputs = defaultdict(list)
        numbers, lines, latest = iter(self.echoed), iter(printed), 0
        for step in steps:
            if step == "+":
                outputs[latest].append(next(lines))
            elif step == "=":
                latest, _ = next(numbers), next(lines)
            else:
                next(numbers)
        return outputs

    def statement_at(self, last: int) -> str:
        first = last
        while first > 0 and not re.search(r";\s*(--.*)?$|^\\", self.lines[first - 1]):
            first -= 1
        lines = (re.sub(r"--.*", "", line) for line in self.lines[first : last + 1])
        return " ".join(" ".join(lines).split())

    def differences(self, expected_file: Path, actual_file: Path) -> list[Difference]:
        expected, actual = self.outputs(expected_file), self.outputs(actual_file)
        found = []
        for line in sorted(expected.keys() | actual.keys()):
            if expected[line] != actual[line]:
                statement = self.statement_at(line)
                wanted, got = (essence(statement, side[line]) for side in (expected, actual))
                if wanted != got:
                    found.append(Difference(line + 1, statement, wanted, got))
        return found


def asks_for_order(statement: str) -> bool:
    outside, count = statement, 1
    while count:
        outside, count = re.subn(r"\([^()]*\)", "", outside)
    return "order by" in outside.lower()


def essence(statement: str, output: list[str]) -> list[str]:
    """What must be the same.  Of a plan, that is only that there is one."""
    output = ADVICE.sub("", "".join(line + "\n" for line in output)).split("\n")[:-1]
    if PLAN.search(statement) and any(RULE.fullmatch(line) for line in output):
        return [line for line in output if line.startswith(("ERROR:", "WARNING:"))]
    return output if asks_for_order(statement) else sorted(output)
