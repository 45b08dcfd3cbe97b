"""Labels on the tools of MCP servers, and behind `wardian mcp`."""

import json
import re

import pytest
from support import MOCK, MODERN, Place, connect

GUARDED = """
[[label]]
name = "private"
tools = ["mock/users*"]

[[allow]]
tool = "mock/users*"

[[allow]]
tool = "mock/echo"
unless = ["private"]
"""


@pytest.mark.anyio
@pytest.mark.parametrize("era", ["legacy", MODERN])
async def test_a_new_session_or_handle_keeps_the_label(place: Place, era: str) -> None:
    place.mock("loose", grants=GUARDED)
    with place.listen() as endpoint:
        async with connect(endpoint, era) as model:
            assert "denied" not in await model.run("tool mock.echo; tool mock.users.list")
        async with connect(endpoint, era) as model:
            assert 'the label "private"' in await model.run("tool mock.echo")
    assert place.events() == ["echo {}", "users.list {}"]


def test_init_proposes_labels_and_questions_from_annotations(place: Place) -> None:
    mock = {"command": MOCK[0], "args": [*MOCK[1:], "hinted"]}
    (place.path / "c.json").write_text(json.dumps({"mcpServers": {"mock": mock}}))
    starter = place.wardian("init", "--from", "c.json").stdout
    place.write(re.sub(r"(?m)^# (\[\[|\w+ = )", r"\1", starter))
    script = "for name in echo secret echo pay; do tool mock.$name > /dev/null; echo $?; done"
    ran = place.wardian("run", "--manifest", "wardian.toml", "--session", "s", "-c", script)
    assert (ran.stdout, ran.returncode) == ("0\n0\n126\n", 75), ran.stderr
