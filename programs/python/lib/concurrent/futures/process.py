"""`ProcessPoolExecutor`, on threads. Arguments and results are still pickled, but module variables are shared."""

import os
import pickle
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from typing import Any


class BrokenProcessPool(BrokenExecutor):
    """A worker ended while it had work."""


def _call(pickled: bytes) -> Any:
    function, args, keywords = pickle.loads(pickled)
    return pickle.loads(pickle.dumps(function(*args, **keywords)))


class ProcessPoolExecutor(ThreadPoolExecutor):
    def __init__(
        self,
        max_workers: int | None = None,
        mp_context: object = None,
        initializer: Callable[..., object] | None = None,
        initargs: tuple[Any, ...] = (),
        *,
        max_tasks_per_child: int | None = None,
    ) -> None:
        super().__init__(os.cpu_count() if max_workers is None else max_workers, "", initializer, initargs)

    def submit(self, function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Future[Any]:
        try:
            pickled = pickle.dumps((function, args, keywords))
        except Exception as error:
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed
        return super().submit(_call, pickled)
