"""What a small run costs in a 100 MB session, beside an empty one. `cargo xtask bench sessions` runs it.

Usage: sessions.py WARDIAN, with the Python package on the path. Each measurement is made in a process of its own.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable

BOUND = 3
RUNS = 41
FILLINGS = {
    "one file of 100 MB": "head -c 100MB /dev/urandom > big",
    "10,000 files of 10 KB in one directory": "head -c 100MB /dev/urandom | split -b 10KB -a 4 -d",
    "5,000 files of 20 KB in 100 directories": (
        "for n in {1..100}; do mkdir $n; head -c 1MB /dev/urandom | split -b 20KB - $n/; done"
    ),
}

Figures = dict[str, float]


def median_ms(work: Callable[[int], object]) -> float:
    def timed(number: int) -> float:
        started = time.perf_counter()
        work(number)
        return time.perf_counter() - started

    return statistics.median(map(timed, range(RUNS))) * 1000


def run_command(program: str, store: str, script: str) -> float:
    """Gives its peak memory, in MB."""
    child = os.posix_spawn(program, [program, "run", "--store", store, "--session", "s", "-c", script], os.environ)
    _, status, usage = os.wait4(child, 0)
    if status != 0:
        sys.exit(f"`{script}` failed")
    return usage.ru_maxrss / 1024


def from_the_command(program: str, store: str) -> Figures:
    def measure(name: str, script: str) -> Figures:
        peaks: list[float] = []
        took = median_ms(lambda number: peaks.append(run_command(program, store, script.format(number % 10))))
        return {f"the command, {name}, ms": took, f"the command, {name}, MB": max(peaks)}

    return measure("true", "true") | measure("a one-byte write", "printf {} > x5000.txt")


def from_python(path: str) -> Figures:
    import resource

    import wardian

    def run_true(box: wardian.Sandbox) -> None:
        if box.run("true").status != 0:
            sys.exit("`true` failed")

    def open_and_run(_: int) -> None:
        with store.session("s") as box:
            run_true(box)

    store = wardian.Store(path)
    figures = {"Python, opening it and true, ms": median_ms(open_and_run)}
    with store.session("s") as box:
        figures["Python, true while it is open, ms"] = median_ms(lambda _: run_true(box))
        figures["Python, a one-byte write_file, ms"] = median_ms(lambda n: box.write_file("x5000.txt", bytes([n])))
    return figures | {"Python, all of that, MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def measure(program: str, filling: str) -> Figures:
    with tempfile.TemporaryDirectory() as directory:
        store = os.path.join(directory, "store.db")
        run_command(program, store, filling)
        figures = from_the_command(program, store)
        in_python: Figures = json.loads(subprocess.check_output([sys.executable, __file__, "--python", store]))
        return figures | in_python


def main(program: str) -> int:
    empty, worst = measure(program, "true"), 0.0
    for name, filling in FILLINGS.items():
        print(f"{name}, and in brackets an empty session:")
        for what, figure in measure(program, filling).items():
            ratio = figure / empty[what]
            worst = max(worst, ratio)
            verdict = "ok    " if ratio <= BOUND else "MISSED"
            print(f"  {verdict} {what}: {figure:.2f} ({empty[what]:.2f}); ratio {ratio:.2f}")
    return int(worst > BOUND)


if __name__ == "__main__":
    if sys.argv[1] == "--python":
        print(json.dumps(from_python(sys.argv[2])))
    else:
        sys.exit(main(sys.argv[1]))
