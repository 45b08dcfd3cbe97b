"""Lets other threads run while one waits in a selector, as `asyncio` and `subprocess` do."""

from typing import Any

from _wardian import threads


def _share_turns(selector: Any) -> None:
    select_alone = selector.select

    def select(self: Any, timeout: float | None = None) -> Any:
        if threads.is_alone():
            return select_alone(self, timeout)
        threads.wait_until(lambda: select_alone(self, 0), timeout, is_outside=True)
        return select_alone(self, 0)

    selector.select = select


def adapt(module: Any) -> None:
    _share_turns(module.SelectSelector)
    _share_turns(module.PollSelector)
