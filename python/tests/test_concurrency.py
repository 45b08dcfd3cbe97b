"""Threads, tasks, signals and forks. Tests meet at barriers, so none depends on speed."""

import asyncio
import contextvars
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import wardian
from wardian import Sandbox, Tool

THREE_AT_ONCE = "return await Promise.all([meet(), meet(), meet()])"
SPIN = "echo kept > f; echo started; while :; do :; done"
user = contextvars.ContextVar("user")


def run(box, code, lang="sh", *, is_async, **options):
    return asyncio.run(box.run_async(code, lang, **options)) if is_async else box.run(code, lang, **options)


both_ways = pytest.mark.parametrize("is_async", [False, True])


@both_ways
def test_sync_tools_overlap_and_see_context_variables(is_async):
    barrier = threading.Barrier(3, timeout=20)

    def meet():
        barrier.wait()
        return user.get()

    user.set("ada")
    box = Sandbox(tools=[meet], allow=["meet"])
    assert run(
        box, f"await Promise.all([meet(), meet(), meet()]); {THREE_AT_ONCE}", "js", is_async=is_async
    ).stdout == ('["ada","ada","ada"]\n')


@both_ways
def test_async_tools_overlap_and_see_context_variables(is_async):
    arrived = []

    async def meet():
        arrived.append(wardian.current_call().id)
        while len(arrived) < 3:
            await asyncio.sleep(0)
        return user.get()

    user.set("ada")
    box = Sandbox(tools=[meet], allow=["meet"])
    assert run(box, THREE_AT_ONCE, "js", is_async=is_async).stdout == '["ada","ada","ada"]\n'


def test_async_tools_run_on_the_callers_loop():
    async def main():
        async def is_same(_):
            return asyncio.get_running_loop() is loop

        loop = asyncio.get_running_loop()
        box = Sandbox(tools=[Tool("a", is_same), Tool("b", lambda it: is_same(it))], allow=["*"])
        return await box.run_async("tool a; tool b")

    assert asyncio.run(main()).stdout == "true\ntrue\n"


@both_ways
def test_a_tool_that_hangs_does_not_outlast_the_deadline(is_async):
    release = threading.Event()
    box = Sandbox(tools=[Tool("hang", lambda _: release.wait())], allow=["hang"])
    result = run(box, "tool hang", timeout=0.5, is_async=is_async)
    release.set()
    assert result.status == 124 and result.effects[0].outcome == "outcome unknown"


@both_ways
@pytest.mark.parametrize("inline", [False, True])
def test_reentering_is_an_error(is_async, inline):
    box = Sandbox(tools=[Tool("again", lambda _: box.run(":"), inline=inline)], allow=["again"])
    assert "BusyError" in run(box, "tool again", is_async=is_async).stderr


@both_ways
def test_reentering_from_an_async_tool_is_an_error(is_async):
    async def again():
        await box.run_async(":")

    box = Sandbox(tools=[again], allow=["again"])
    assert "BusyError" in run(box, "tool again", is_async=is_async).stderr


def test_a_tool_may_use_another_sandbox():
    inner = Sandbox(tools=[Tool("one", lambda _: 1)], allow=["one"])
    outer = Sandbox(tools=[Tool("nest", lambda _: int(inner.run("tool one").stdout), inline=True)], allow=["nest"])
    assert outer.run("tool nest; tool nest").stdout == "1\n1\n"


def test_threads_take_turns():
    box = Sandbox()
    with ThreadPoolExecutor(4) as pool:
        counts = pool.map(lambda _: int(box.run("echo $((++n))").stdout), range(200))
    assert sorted(counts) == list(range(1, 201))


def test_tasks_take_turns_in_order():
    async def main():
        box = Sandbox()
        return await asyncio.gather(*(box.run_async("echo $((++n))") for _ in range(50)))

    assert [int(result.stdout) for result in asyncio.run(main())] == list(range(1, 51))


@both_ways
def test_output_streams_and_a_cancel_stops_the_run(is_async):
    cancel, box = wardian.Cancel(), Sandbox()
    result = run(box, SPIN, cancel=cancel, on_stdout=lambda _: cancel.cancel(), is_async=is_async)
    assert (result.status, result.stdout, box.read_file("f")) == (130, "started\n", b"kept\n")


def test_a_character_split_between_writes_is_streamed_whole():
    pieces = []
    Sandbox().run(r"printf '\xc3' >&2; sleep 0.01; printf '\xa9' >&2", on_stderr=pieces.append)
    assert pieces == ["é"]


def test_cancelling_the_task_stops_the_run_and_its_tools():
    async def main():
        started, stopped = asyncio.Event(), asyncio.Event()

        async def hang():
            started.set()
            try:
                await asyncio.Event().wait()
            finally:
                stopped.set()

        box = Sandbox(tools=[hang], allow=["hang"])
        running = asyncio.create_task(box.run_async(f"tool hang & {SPIN}"))
        queued = asyncio.create_task(box.run_async("rm f"))
        await started.wait()
        with pytest.raises(wardian.BusyError, match="event loop"):
            box.read_file("f")
        for task in (queued, running):
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
        await stopped.wait()
        return box.run("echo ok")

    assert asyncio.run(main()).stdout == "ok\n"


@pytest.mark.parametrize("script", [SPIN, "echo kept > f; echo started; sleep 100"])
def test_ctrl_c_stops_the_run(script):
    box, interrupt = Sandbox(), threading.Timer(0.05, os.kill, [os.getpid(), signal.SIGINT])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        box.run(script, on_stdout=lambda _: interrupt.start(), timeout=1000)
    signal.signal(signal.SIGINT, previous)
    assert box.read_file("f") == b"kept\n"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_keeps_tools_and_deadlines():
    async def two():
        return 2

    box = Sandbox(tools=[Tool("one", lambda _: 1), two], allow=["*"])
    box.run("x=kept; tool one; tool two")
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            output = box.run("echo $x; tool one; tool two").stdout
            os._exit(box.run("while :; do :; done", timeout=0.1).status if output == "kept\n1\n2\n" else 1)
        finally:
            os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 124


def test_an_idle_sandbox_is_reclaimed():
    engine = wardian.Engine(reclaim_idle=0)
    box = Sandbox(engine=engine)
    box.run("x=kept")
    for _ in range(6000):
        if engine.live_sandboxes:
            threading.Event().wait(0.01)
    assert (engine.live_sandboxes, box.run("echo $x").stdout) == (0, "kept\n")


def test_a_jailed_sandbox_works_on_both_sides_of_a_fork():
    try:
        box = Sandbox(engine=wardian.Engine(jail=True), tools=[Tool("one", lambda _: 1)], allow=["*"])
    except wardian.EngineError as refusal:
        if "the jail needs" not in str(refusal):
            raise
        pytest.skip(str(refusal))
    box.run("x=$(tool one)")
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(box.run("exit $((x += 10))").status)
        finally:
            os._exit(2)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 11
    assert box.run("echo $x").stdout == "1\n"
