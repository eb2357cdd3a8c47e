"""What a case found, as text and in the JSON file that all cases share."""

import datetime
import json
import operator
import re
import statistics
import subprocess
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .cache import BENCH
from .timing import CORES

DEFAULT_FOLDER = BENCH.parent / "build/bench"

_RELATIONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Target:
    what: str
    value: float
    relation: str
    bound: float

    @property
    def met(self) -> bool:
        return bool(_RELATIONS[self.relation](self.value, self.bound))


@dataclass
class Result:
    title: str
    unit: str  # Empty if each row's name has its own.
    rows: dict[str, list[float]]  # One value for each repeat.
    versions: dict[str, str] = field(default_factory=dict)
    targets: list[Target] = field(default_factory=list)

    def median(self, row: str) -> float:
        return statistics.median(self.rows[row])

    def compare(self, row: str, others: list[str], relation: str, bound: float) -> None:
        """Adds a target for the ratio of `row` to the largest of `others`."""
        best = max(others, key=self.median)
        self.targets.append(Target(f"{row} / {best}", self.median(row) / self.median(best), relation, bound))

    def text(self) -> str:
        lines = [f"{self.title} ({self.unit})" if self.unit else self.title]
        for row, values in self.rows.items():
            spread = f"  ({number(min(values))} to {number(max(values))})" if len(values) > 1 else ""
            lines.append(f"  {row:<50}{number(self.median(row)):>10}{spread}")
        for target in self.targets:
            verdict = "met   " if target.met else "MISSED"
            goal = f"{target.relation} {target.bound:g}"
            lines.append(f"  {verdict} {target.what}: {number(target.value)}, target {goal}")
        return "\n".join(lines)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _circumstances() -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    describe = ["git", "-C", str(BENCH), "describe", "--always", "--dirty"]
    return {
        "processor": model[1] if model else "unknown",
        "cores": CORES,
        "commit": subprocess.run(describe, capture_output=True, text=True).stdout.strip(),
        "date": datetime.date.today().isoformat(),
    }


def record(folder: Path, case: str, result: Result) -> None:
    """Prints `result`, and puts it in place of the case's last one in results.json."""
    print(f"{case}: {result.text()}\n", flush=True)
    path = folder / "results.json"
    cases = json.loads(path.read_text()) if path.exists() else {}
    targets = [asdict(target) | {"met": target.met} for target in result.targets]
    cases[case] = asdict(result) | {"targets": targets} | _circumstances()
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(cases, indent=1) + "\n")
