"""Lets other threads run while one waits in a selector, as `asyncio` and `subprocess` do."""

from typing import Any

from _wardian import threads


def adapt(module: Any) -> None:
    select_alone = module.DefaultSelector.select

    def select(self: Any, timeout: float | None = None) -> Any:
        if threads.is_alone():
            return select_alone(self, timeout)
        threads.wait_until(lambda: select_alone(self, 0), timeout, is_outside=True)
        return select_alone(self, 0)

    module.DefaultSelector.select = select
