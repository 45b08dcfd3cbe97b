"""What `wardian mcp` does with changes in overlays."""

import re
import shlex

import pytest
from support import MODERN, Place

pytestmark = pytest.mark.anyio
OVERLAY = '[[mount]]\nhost = "repo"\npath = "/workspace"\nmode = "overlay"'


def with_overlay(place: Place) -> None:
    (place.path / "repo").mkdir()
    (place.path / "repo/f").write_text("1\n2\n3\n")
    place.write(OVERLAY)


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("http", MODERN)])
async def test_changes_are_stored_and_can_be_applied_while_connected_or_later(
    place: Place, transport: str, era: str
) -> None:
    with_overlay(place)
    on_host = place.path / "repo/f"
    async with place.connect(transport, era) as model:
        assert await model.call("read_file", path="f") == "1\n2\n3\n"
        assert place.wardian("session", "list").stdout == ""
        on_host.write_text("1\n2\n3\nuser\n")
        told = re.search(r"wardian session diff (.*)", await model.call("write_file", path="f", content="one\n2\n3\n"))
        assert told
        arguments = shlex.split(told[1])
        assert "+one" in place.wardian("session", "diff", *arguments).stdout
        assert place.wardian("session", "apply", *arguments).returncode == 0
        assert await model.run("cat f; echo later > g") == on_host.read_text() == "one\n2\n3\nuser\n"
    assert place.wardian("session", "apply", *arguments).returncode == 0
    assert (place.path / "repo/g").read_text() == "later\n"


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("http", MODERN)])
async def test_a_named_session_lasts_from_server_to_server(place: Place, transport: str, era: str) -> None:
    with_overlay(place)
    async with place.connect(transport, era, "--session", "work") as model:
        assert "wardian session diff work --manifest" in await model.run("x=kept; echo 4 >> f")
    async with place.connect(transport, era, "--session", "work") as model:
        assert (await model.run("echo $x; tail -n 1 f")).startswith("kept\n4\n") and not model.handle
