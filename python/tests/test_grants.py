"""Grants, tokens, approvals and ledgers."""

import asyncio
import pickle

import pytest

import wardian
from wardian import Allow, Policy, Sandbox

ASK = [Allow("refund", ask=True)]
SCRIPT = "echo before; tool refund --amount 5; echo status $?"


def refund(amount: int) -> int:
    return amount


def statuses(box, *amounts):
    return [box.run(f"tool refund --amount {amount}").status for amount in amounts]


class SharedLedger:
    """Pickles as a reference, as a client of a real ledger would."""

    accounts = wardian.MemoryLedger()
    charge, spent = accounts.charge, accounts.spent


def test_a_tool_with_no_grant_is_denied():
    assert statuses(Sandbox(tools=[refund]), 1) == [126]


@pytest.mark.parametrize(
    ("grant", "expected"),
    [
        (Allow("refund", where={"amount": "<=60"}), [0, 126, 0]),
        (Allow("refund", max_calls=2), [0, 0, 126]),
        (Allow("refund", max_total={"amount": 100}), [0, 126, 0]),
        (Allow("refund", rate=(1, 3600)), [0, 126, 126]),
        (Allow("refund", only=["id"]), [126, 126, 126]),
    ],
)
def test_each_key_of_a_grant_is_applied(grant, expected):
    assert statuses(Sandbox(tools=[refund], allow=[grant]), 60, 70, 40) == expected


def test_forks_and_resets_refill_nothing():
    box = Sandbox(tools=[refund], allow=[Allow("refund", max_calls=1)])
    assert statuses(box.fork(), 1) == [0]
    box.reset()
    assert statuses(box, 1) == statuses(Sandbox.restore(box.snapshot(), tools=[refund], policy=box.policy), 1) == [126]
    with pytest.raises(wardian.StorageError, match="ledger"):
        Sandbox.restore(box.snapshot())
    assert Sandbox.restore(box.snapshot(), accept_new_ledger=True).run(":").success


def test_a_narrowed_fork_is_held_to_both_and_can_be_revoked():
    box = Sandbox(tools=[refund], allow=[Allow("refund", where={"amount": "<=100"})])
    policy = box.policy.narrow("helper", [Allow("**", where={"amount": ">=10"})])
    helper = box.fork(policy)
    assert statuses(helper, 5, 50, 500) == [126, 0, 126]
    policy.revoke()
    assert policy.decide("refund", {"amount": 50}).reason == "revoked" and statuses(box, 50) == [0]


def test_a_token_is_narrowed_and_verified():
    key, ledger = wardian.SecretKey.generate(), wardian.MemoryLedger()
    token = key.issue(["refund"], expires_in=60).narrow([Allow("refund", max_calls=1)], expires_in=60)
    policies = [wardian.Token(token.text).verify([key.public_key], ledger) for _ in range(2)]
    assert [statuses(Sandbox(tools=[refund], policy=policy), 1) for policy in policies] == [[0], [126]]
    with pytest.raises(wardian.TokenError, match="trusted"):
        token.verify([wardian.SecretKey.generate().public_key], ledger)
    with pytest.raises(wardian.TokenError, match="expired"):
        key.issue(["refund"], expires_in=-5).verify([key.public_key], ledger)


def test_a_call_suspends_the_run_until_it_is_answered():
    box = Sandbox(tools=[refund], allow=ASK)
    result = box.run(SCRIPT)
    assert (result.status, box.suspended, result.waiting[0].arguments) == (75, True, {"amount": 5})
    with pytest.raises(wardian.WaitingError):
        box.run(":")
    denied, aborted = box.fork(), box.fork()
    denied.deny(denied.waiting[0])
    box.approve(result.waiting[0].id)
    assert (box.resume().stdout, denied.resume().stdout) == ("5\nstatus 0\n", "status 126\n")
    assert aborted.abort().stopped == "cancelled"


async def agree(call):
    return call.arguments == {"amount": 5}


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(("approve", "status"), [(lambda _: True, 0), (lambda _: "no", 126), (agree, 0)])
def test_a_callback_answers_in_place(approve, status, is_async):
    box = Sandbox(tools=[refund], allow=ASK, on_approval=approve)
    result = asyncio.run(box.run_async(SCRIPT)) if is_async else box.run(SCRIPT)
    assert result.stdout.endswith(f"status {status}\n")


@pytest.mark.parametrize("is_async", [False, True])
def test_an_exception_in_the_approval_callback_reaches_the_caller(is_async):
    box = Sandbox(tools=[refund], allow=ASK, on_approval=lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asyncio.run(box.run_async(SCRIPT)) if is_async else box.run(SCRIPT)
    assert box.run("echo ok").stdout == "ok\n"


def test_a_pickled_run_is_approved_only_once():
    box = Sandbox(tools=[refund], policy=Policy(ASK, SharedLedger()))
    box.run(SCRIPT)
    outputs = []
    for twin in [pickle.loads(pickle.dumps(box)) for _ in range(2)]:
        twin.approve(twin.waiting[0])
        outputs.append(twin.resume().stdout)
    assert outputs == ["5\nstatus 0\n", "status 126\n"]


def test_budgets_do_not_pickle_without_their_ledger():
    assert statuses(pickle.loads(pickle.dumps(Sandbox(tools=[refund], allow=["refund"]))), 1) == [0]
    for extra in ({}, {"ledger": wardian.MemoryLedger()}):
        with pytest.raises(TypeError, match="pickle"):
            pickle.dumps(Sandbox(tools=[refund], allow=ASK, **extra))


def test_a_ledger_that_fails_denies():
    class Down:
        def charge(self, charges, now):
            raise ConnectionError

    assert statuses(Sandbox(tools=[refund], allow=["refund"], ledger=Down()), 1) == [126]
