"""What a script commonly sets in the library's own modules, which are otherwise new in each run."""

import decimal
import functools
import logging
import os
import random
import sys
import warnings
from collections.abc import Callable
from typing import Any

# Variables by name: what the shell gave, and what a script made of it.
Changes = dict[str, tuple[str | None, str | None]]


class Settings:
    """Made as a run starts, to tell what the runs have changed."""

    def __init__(self) -> None:
        self._path, self._environment, self._filters = sys.path[:], dict(os.environ), list(warnings.filters)
        self._is_seeded = False
        seed = random.seed

        @functools.wraps(seed, assigned=("__name__", "__doc__"))
        def noting_seed(a: Any = None, version: int = 2) -> None:
            self._is_seeded = a is not None
            seed(a, version)

        noting_seed.__module__, noting_seed.__qualname__ = "random", "seed"
        vars(random)["seed"] = noting_seed

    def added_paths(self) -> list[tuple[int, str]]:
        return [(index, str(path)) for index, path in enumerate(sys.path) if path not in self._path]

    def read(self) -> dict[str, Any]:
        """The keys are stored, and are no variable's name."""
        before, now = self._environment, dict(os.environ)
        changed = [name for name in before | now if before.get(name) != now.get(name)]
        loggers = [logging.root, *logging.root.manager.loggerDict.values()]
        return {
            "sys.path": self.added_paths(),
            "os.environ": {name: (before.get(name), now.get(name)) for name in changed},
            "sys.setrecursionlimit": sys.getrecursionlimit(),
            "decimal.getcontext": decimal.getcontext(),
            # Forks that were never seeded must not share their numbers.
            "random.seed": random.getstate() if self._is_seeded else None,
            "warnings.filters": [it for it in warnings.filters if it not in self._filters],
            "logging.getLogger": [
                (it, it.level, it.propagate, it.handlers) for it in loggers if isinstance(it, logging.Logger)
            ],
        }

    def apply(self, key: str, value: Any) -> None:
        setters: dict[str, Callable[[Any], object]] = {
            "sys.path": _add_paths,
            "os.environ": _change_environment,
            "sys.setrecursionlimit": sys.setrecursionlimit,
            "decimal.getcontext": decimal.setcontext,
            "random.seed": self._continue_random,
            "warnings.filters": _add_filters,
            "logging.getLogger": _configure_loggers,
        }
        setters[key](value)

    def _continue_random(self, state: Any) -> None:
        if state is not None:
            self._is_seeded = True
            random.setstate(state)


def _add_paths(paths: list[tuple[int, str]]) -> None:
    for index, path in paths:
        if path not in sys.path:
            sys.path.insert(index, path)


def _change_environment(changes: Changes) -> None:
    """A variable that the shell has changed since is the shell's."""
    for name, (before, now) in changes.items():
        if os.environ.get(name) != before:
            continue
        if now is None:
            del os.environ[name]
        else:
            os.environ[name] = now


def _add_filters(filters: list[Any]) -> None:
    vars(warnings)["filters"][:0] = filters


def _configure_loggers(loggers: list[tuple[logging.Logger, int, bool, list[logging.Handler]]]) -> None:
    for logger, level, propagates, handlers in loggers:
        logger.setLevel(level)
        logger.propagate, logger.handlers = propagates, handlers
