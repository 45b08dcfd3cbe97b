"""How late Python's event loop runs beside 200 busy `run_async` calls. `cargo xtask stress event-loop` runs it."""

import asyncio
import sys
import time

import wardian

CALLS = 200
TICK = 0.005
BOUND = 0.05


async def worst_lateness() -> float:
    boxes = [wardian.Sandbox() for _ in range(CALLS)]
    runs = asyncio.gather(*(box.run_async("while :; do :; done", timeout=3) for box in boxes))
    worst = 0.0
    while not runs.done():
        due = time.perf_counter() + TICK
        await asyncio.sleep(TICK)
        worst = max(worst, time.perf_counter() - due)
    if {result.status for result in runs.result()} != {124}:
        sys.exit("a run did not last until its deadline")
    return worst


if __name__ == "__main__":
    late = asyncio.run(worst_lateness())
    verdict = "ok    " if late < BOUND else "MISSED"
    print(f"{verdict} beside {CALLS} busy runs, the loop is {late * 1000:.1f}ms late at worst")
    sys.exit(late >= BOUND)
