"""Has the interpreter look for signals in busy loops, while a script has a handler that one is likely to need."""

from typing import Any

import _wardian_native
from _wardian import threads


def adapt(module: Any) -> None:
    set_handler, set_alarm, set_timer = module.signal, module.alarm, module.setitimer

    def signal(signalnum: int, handler: Any) -> Any:
        """Set the action for the given signal."""
        earlier = set_handler(signalnum, handler)
        threads.handled_signals.discard(signalnum)
        if callable(handler) and handler is not module.default_int_handler:
            threads.handled_signals.add(signalnum)
        return earlier

    def alarm(seconds: int, /) -> Any:
        """Arrange for SIGALRM to arrive after the given number of seconds."""
        _wardian_native.watch_signals(seconds > 0)
        return set_alarm(seconds)

    def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> Any:
        """Sets the given timer to fire after the given number of seconds, and then at each interval."""
        _wardian_native.watch_signals(seconds > 0)
        return set_timer(which, seconds, interval)

    module.signal, module.alarm, module.setitimer = signal, alarm, setitimer
