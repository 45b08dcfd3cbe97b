"""Time the jobs in sweep.toml in Wardian and on the real tools, at one size and at ten times it.

Each runs on ASCII and on other text. The clock is read inside the script, after its inputs are copied in, so neither
side pays for starting the first shell. The status is 1 if a job fails in Wardian or prints something else.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

from sweep_inputs import ALPHABETS, write_inputs

SIZES = (1, 10)
MOST_GROWTH = 13
MOST_RATIO = 1.5
TIMED = """N={size}; {copy}
started=$EPOCHREALTIME
( {script}
) >.output
echo "$started $EPOCHREALTIME $? $(cksum <.output)"
"""


class JobError(Exception):
    """A job gave no result to time."""


@dataclass
class Row:
    """Milliseconds, at each size."""

    name: str
    ours: list[float]
    real: list[float]

    @property
    def ratio(self) -> float:
        return self.ours[1] / self.real[1]

    @property
    def growth(self) -> float:
        return self.ours[1] / self.ours[0]

    def __str__(self) -> str:
        figures = (self.ours[1], self.real[1], self.ratio, self.growth, self.real[1] / self.real[0])
        return f"{self.name:40}" + "".join(f"{figure:12.2f}" for figure in figures)


def run_once(program: Path | None, script: str, inputs: Path, size: int) -> tuple[float, str]:
    """The time, and the status with a checksum of the output. Without a program, the real tools run."""
    named = sorted(set(os.listdir(inputs)) & set(re.findall(r"[\w.]+", script)))
    copy = "".join(f'cp -r "$INPUTS/{name}" .; ' for name in named)
    timed = TIMED.format(size=size, copy=copy, script=script)
    with tempfile.TemporaryDirectory() as scratch:
        if program:
            argv, env = [str(program), "run", "--mount", f"{inputs}:/inputs", "--env", "INPUTS=/inputs"], None
        else:
            argv = ["timeout", "60", "bash"]
            env = {"PATH": os.environ["PATH"], "HOME": scratch, "INPUTS": str(inputs), "LANG": "C.UTF-8", "TZ": "UTC"}
        done = subprocess.run([*argv, "-c", timed], cwd=scratch, env=env, input=b"", capture_output=True)
    if done.returncode or done.stderr:
        raise JobError(done.stderr.decode(errors="replace").partition("\n")[0][:100] or f"status {done.returncode}")
    started, ended, answer = done.stdout.decode().split(maxsplit=2)
    return max((float(ended) - float(started)) * 1e3, 0.001), answer


def measure(program: Path | None, script: str, inputs: Path, runs: int) -> tuple[list[float], list[set[str]]]:
    """The median time and the answers, at each size."""
    results = [[run_once(program, script, inputs / str(size), size) for _ in range(runs)] for size in SIZES]
    return [median(time for time, _ in each) for each in results], [{answer for _, answer in each} for each in results]


def summarize(rows: list[Row], problems: dict[str, list[str]]) -> None:
    # The languages and git are held to other ratios than the shell and its commands.
    programs = [row for row in rows if row.name.startswith("programs/")]
    commands = [row for row in rows if row not in programs]
    for title, group in (("the shell and commands", commands), ("programs", programs)):
        if group:
            mean, over = geometric_mean(row.ratio for row in group), sum(row.ratio > MOST_RATIO for row in group)
            print(f"\n{title}: geometric mean {mean:.2f} of {len(group)}, with {over} over {MOST_RATIO}; the worst:")
            print(*sorted(group, key=lambda row: -row.ratio)[:20], sep="\n")
    steep = [str(row) for row in sorted(rows, key=lambda row: -row.growth) if row.growth > MOST_GROWTH]
    for title, lines in {f"grow more than {MOST_GROWTH}-fold": steep, **problems}.items():
        print(f"\n{title}: {len(lines)}", *lines, sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("jobs", nargs="*", help="run only the jobs whose GROUP/NAME/ALPHABET holds one of these")
    parser.add_argument("--program", type=Path, required=True, help="the `wardian` binary")
    parser.add_argument("--runs", type=int, default=5, help="take the median of this many (default: 5)")
    args = parser.parse_args()

    table = tomllib.loads(Path(__file__).with_name("sweep.toml").read_text())
    jobs = {f"{group}/{name}": script for group, scripts in table.items() for name, script in scripts.items()}
    chosen = [(job, it) for job in jobs for it in ALPHABETS if any(part in f"{job}/{it}" for part in args.jobs or [""])]
    if not chosen:
        parser.error("no job has such a name")
    rows, wrong, skipped = [], [], []
    with tempfile.TemporaryDirectory() as inputs:
        for alphabet in ALPHABETS:
            for size in SIZES:
                write_inputs(Path(inputs, alphabet, str(size)), alphabet, size)
        print(f"{'':40}" + "".join(f"{it:>12}" for it in ("ms", "real ms", "ratio", "growth", "real growth")))
        for job, alphabet in chosen:
            name = f"{job}/{alphabet}"
            try:
                real, expected = measure(None, jobs[job], Path(inputs, alphabet), args.runs)
            except JobError as error:
                skipped.append(f"{name}: {error}")
                continue
            try:
                ours, answers = measure(args.program.resolve(), jobs[job], Path(inputs, alphabet), args.runs)
                if answers != expected:
                    raise JobError("the output or the status differs")
            except JobError as error:
                wrong.append(f"{name}: {error}")
                continue
            rows.append(Row(name, ours, real))
            print(rows[-1], flush=True)
    summarize(rows, {"fail in Wardian": wrong, "left out, since the real tool is missing or fails": skipped})
    return 1 if wrong or not rows else 0


if __name__ == "__main__":
    sys.exit(main())
