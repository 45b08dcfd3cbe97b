"""Sandboxes on Ray: one prepared session forked to many tasks, and a suspended run resumed on another worker.

A sandbox pickles, so it is passed like any value. Its spending is in an actor, so copies share one budget.
"""

from collections.abc import Sequence
from typing import Any

import ray

import wardian

Charges = Sequence[tuple[str, int, int, float | None]]


class Accounts:
    """An actor serves one call at a time, which makes each charge atomic."""

    def __init__(self) -> None:
        self.ledger = wardian.MemoryLedger()

    def charge(self, charges: Charges, now: float) -> tuple[int, int] | None:
        return self.ledger.charge(charges, now)

    def spent(self, account: str, now: float) -> int:
        return self.ledger.spent(account, now)


class RayLedger:
    """Pickles as a handle to the actor."""

    def __init__(self) -> None:
        self.actor: Any = ray.remote(Accounts).remote()

    def charge(self, charges: Charges, now: float) -> Any:
        return ray.get(self.actor.charge.remote(charges, now))

    def spent(self, account: str, now: float) -> Any:
        return ray.get(self.actor.spent.remote(account, now))


def refund(amount: int) -> str:
    """Give money back."""
    return f"refunded {amount}"


def refund_order(box: wardian.Sandbox, line: int) -> int:
    return box.run(f'tool refund --amount "$(sed -n {line}p orders)"').status


def start_large_refund(box: wardian.Sandbox) -> wardian.Sandbox:
    box.run("tool refund --amount 5000 | jq -r .")
    return box


def approve(box: wardian.Sandbox) -> str:
    box.approve(box.waiting[0])
    result = box.resume()
    return result.stdout.strip() or result.stderr.splitlines()[0]


def main() -> None:
    ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=100 << 20)
    grants = [
        wardian.Allow("refund", where={"amount": "<=100"}, max_calls=3),
        wardian.Allow("refund", where={"amount": ">100"}, ask=True),
    ]
    box = wardian.Sandbox(tools=[refund], allow=grants, ledger=RayLedger())
    box.run("seq 10 10 80 > orders")
    prepared = ray.put(box)

    statuses = ray.get([ray.remote(refund_order).remote(prepared, line) for line in range(1, 9)])
    print(f"{statuses.count(0)} of {len(statuses)} refunds were made")

    # With `max_calls=1` a worker exits after its task, so another must resume the run.
    suspended = ray.remote(max_calls=1)(start_large_refund).remote(prepared)
    for _ in range(2):
        print(ray.get(ray.remote(approve).remote(suspended)))
    ray.shutdown()


if __name__ == "__main__":
    main()
