"""Labels, through the Python package."""

import json

import pytest

import wardian
from wardian import Allow, Approval, Label, Sandbox
from wardian.adapters import RunTool


def read() -> str:
    return "record"


def send() -> str:
    return "sent"


def office(*more, **options):
    grants = ["read", Allow("send", unless=["private"]), *more]
    return Sandbox(tools=[read, send], labels=[Label("private", tools=["read"])], allow=grants, **options)


def test_a_callback_suspends_or_gives_its_reason():
    lines, answers = [], ["suspend", Approval(False, by="ada", reason="not to them")]
    audit = wardian.Audit(lines.append)
    box = office(Allow("send", ask=True), on_approval=lambda _: answers.pop(0), audit=audit, audit_fields={"t": "a"})
    (call,) = box.run("tool send && tool read && tool send").waiting
    assert list(call.labels) == box.labels == [("private", "read", f"{box.id}-2")]
    assert "their reason: not to them" in box.resume().stderr
    assert [it["fields"] for it in map(json.loads, lines) if it.get("by") == "ada"] == [{"t": "a"}]


def test_the_embedder_adds_a_declared_label():
    box = office()
    with pytest.raises(wardian.ConfigError, match="no label"):
        box.add_label("privat")
    box.add_label("private")
    assert box.run("tool send").status == 126


def test_conversations_have_labels_of_their_own_which_outlast_their_sandboxes():
    tool = RunTool(office())
    tool.for_conversation("alice")("tool read")
    tool.forget("alice")
    assert "denied" in tool.for_conversation("alice")("tool send")
    assert "denied" not in tool.for_conversation("bob")("tool send")
