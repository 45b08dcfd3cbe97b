"""Turns several runs of the race into the table and the chart of docs/performance.md.

Usage: report.py CHART.svg RUN.json...
"""

import json
import math
import sys
from pathlib import Path
from statistics import median
from xml.sax.saxutils import escape

Run = dict[str, dict[str, float | str]]

OTHERS = {"native": "#555555", "bashkit": "#d55e00", "just-bash": "#0072b2", "amla": "#009e73"}
LEFT, WIDTH, TOP, ROW = 130, 560, 50, 22
DECADES = (-1, 3)


def label(engine: str) -> str:
    return {"native": "real tools", "amla": "Amla"}.get(engine, engine)


def ratio(runs: list[Run], row: str, engine: str) -> float | None:
    """The median of Wardian's time over `engine`'s, each pair being from one run."""
    pairs = [(run[row]["wardian"], run[row].get(engine)) for run in runs]
    ratios = [ours / theirs for ours, theirs in pairs if isinstance(ours, float) and isinstance(theirs, float)]
    return median(ratios) if ratios else None


def table(runs: list[Run]) -> str:
    lines = [f"| Workload | Wardian, ms | {' | '.join(map(label, OTHERS))} |", "|---" + "|---:" * 5 + "|"]
    for row in runs[0]:
        cells = [f"{median(float(run[row]['wardian']) for run in runs):.3g}"]
        for engine in OTHERS:
            found, is_wrong = ratio(runs, row, engine), runs[0][row].get(engine) == "wrong"
            cells.append(f"{found:#.2g}" if found else "wrong" if is_wrong else "")
        lines.append(f"| `{row}` | {' | '.join(cells)} |")
    return "\n".join(lines)


def position(times_slower: float) -> float:
    low, high = DECADES
    return round(LEFT + WIDTH * (min(max(math.log10(times_slower), low), high) - low) / (high - low), 1)


def chart(runs: list[Run]) -> str:
    bottom = TOP + ROW * len(runs[0])
    size = f'width="{LEFT + WIDTH + 30}" height="{bottom + 45}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">']
    parts.append(f'<rect {size} fill="white"/>')
    for index, (engine, colour) in enumerate(OTHERS.items()):
        left = LEFT + 110 * index
        parts.append(f'<circle cx="{left}" cy="20" r="5" fill="{colour}"/>')
        parts.append(f'<text x="{left + 10}" y="24">{label(engine)}</text>')
    for decade in range(DECADES[0], DECADES[1] + 1):
        x = position(10**decade)
        parts.append(f'<path d="M{x} {TOP - 12}V{bottom}" stroke="{"#dddddd" if decade else "black"}"/>')
        parts.append(f'<text x="{x}" y="{bottom + 15}" text-anchor="middle">{10**decade:g}</text>')
    caption = "Time as a multiple of Wardian's; left of 1, Wardian loses"
    parts.append(f'<text x="{LEFT + WIDTH / 2}" y="{bottom + 35}" text-anchor="middle">{caption}</text>')
    for index, row in enumerate(runs[0]):
        y = TOP + ROW * index
        parts.append(f'<text x="{LEFT - 15}" y="{y + 4}" text-anchor="end">{escape(row)}</text>')
        parts.append(f'<path d="M{LEFT} {y}h{WIDTH}" stroke="#f0f0f0"/>')
        for engine, colour in OTHERS.items():
            if found := ratio(runs, row, engine):
                parts.append(f'<circle cx="{position(1 / found)}" cy="{y}" r="5" fill="{colour}" opacity="0.8"/>')
    return "\n".join([*parts, "</svg>\n"])


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    runs: list[Run] = [json.loads(Path(name).read_text()) for name in sys.argv[2:]]
    print(table(runs))
    Path(sys.argv[1]).write_text(chart(runs))


if __name__ == "__main__":
    main()
