"""Grants, ledgers and tokens. Every decision on them is made in Rust."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

from . import _native
from ._errors import ConfigError
from ._json import to_json
from ._native import Policy as NativePolicy


@dataclass(frozen=True)
class Allow:
    """Allows calls to the tools that fit a pattern. It has the keys of a manifest's `[[allow]]` table.

    Args:
        tool: A name, in which `*` is one segment or a part of one, and `**` any number.
        except_: Patterns for tools that it leaves out; `except` in a manifest.
        where: Constraints on arguments, such as `{"amount": "<=100", "currency": ["USD", "EUR"]}`.
        only: Refuses calls that have any other argument.
        max_total: Caps the sum of an argument over all calls.
        rate: At most so many calls in so many seconds.
        ask: Each call waits for a person's approval.
        unless: It fits only while the sandbox has none of these labels.
        name: Names the grant in messages and in the ledger.
    """

    tool: str
    _: KW_ONLY
    except_: Sequence[str] | None = None
    where: Mapping[str, Any] | None = None
    only: Sequence[str] | None = None
    max_calls: int | None = None
    max_total: Mapping[str, float] | None = None
    rate: tuple[int, float] | None = None
    ask: bool = False
    unless: Sequence[str] | None = None
    name: str | None = None

    def _table(self) -> dict[str, Any]:
        table = {key.removesuffix("_"): value for key, value in vars(self).items() if value is not None}
        if self.rate is not None:
            table["rate"] = {"calls": self.rate[0], "per": f"{self.rate[1]:f}s"}
        return table


def grant_tables(grants: Iterable[Allow | str]) -> list[dict[str, Any]]:
    if isinstance(grants, (str, Allow)):
        raise ConfigError(f"give a list of grants: [{grants!r}]")
    try:
        return [(Allow(grant) if isinstance(grant, str) else grant)._table() for grant in grants]
    except (TypeError, ValueError, AttributeError) as error:
        raise ConfigError(f"a grant cannot be applied: {error}") from None


def settings_json(tables: object) -> str:
    try:
        return to_json(tables)
    except (TypeError, ValueError) as error:
        raise ConfigError(f"a setting cannot be applied: {error}") from None


def grants_json(grants: Iterable[Allow | str]) -> str:
    return settings_json(grant_tables(grants))


class Ledger(Protocol):
    """Counters for budgets, rates, revocations and used approvals. If a method raises, the call is denied."""

    def charge(self, charges: Sequence[tuple[str, int, int, float | None]], now: float) -> tuple[int, int] | None:
        """Applies all of `charges` or none, as one atomic step.

        Each is an account, an amount to add, the most that the account may then hold, and the time at
        which the amount lapses. Gives the index of the first that does not fit, and what its account holds.
        """

    def spent(self, account: str, now: float) -> int:
        """What `account` holds, less what has lapsed by `now`."""


class Decision(NamedTuple):
    """What a policy says to a call."""

    verdict: Literal["allowed", "ask", "denied"]
    rule: str | None
    reason: str | None
    """For a denial: `no_grant`, `constraint`, `budget`, `rate`, `revoked`, `expired` or `ledger`."""
    message: str


class Policy:
    """Grants, and the ledger of what they have spent. Sandboxes that are given one policy share its budgets.

    It pickles if its ledger does.
    """

    _recipe: tuple[Callable[..., Policy], tuple[Any, ...]] | None

    def __init__(self, grants: Iterable[Allow | str] = (), ledger: Ledger | None = None) -> None:
        grants = _listed(grants)
        ledger = _native.MemoryLedger() if ledger is None else ledger
        self._native = NativePolicy(grants_json(grants), ledger)
        self._recipe = (Policy, (grants, ledger))

    @classmethod
    def _wrap(cls, native: NativePolicy, recipe: tuple[Callable[..., Policy], tuple[Any, ...]] | None) -> Policy:
        policy = cls.__new__(cls)
        policy._native, policy._recipe = native, recipe
        return policy

    def narrow(self, name: str, grants: Iterable[Allow | str]) -> Policy:
        """A policy for a sub-agent. A call must pass both it and this one, and is charged to both."""
        grants = _listed(grants)
        return Policy._wrap(self._native.narrow(name, grants_json(grants)), (Policy.narrow, (self, name, grants)))

    def revoke(self) -> None:
        """From now on denies every call under this policy, and all that are narrowed from it."""
        self._native.revoke()

    def describe(self) -> list[str]:
        """What is granted, in plain words: a line for each grant."""
        return self._native.describe()

    def decide(self, tool: str, arguments: Mapping[str, Any], *, spend: bool = False) -> Decision:
        """Decides on a call without making it. It is charged only with `spend`."""
        return Decision(*self._native.decide(tool, to_json(arguments), spend))

    def __reduce__(self) -> tuple[Any, ...]:
        if self._recipe is None:
            raise TypeError("cannot pickle a sandbox's own policy; make a Policy with a ledger that pickles")
        return self._recipe

    def __repr__(self) -> str:
        return f"Policy({json.dumps(self.describe())})"


def _listed(grants: Iterable[Allow | str]) -> Iterable[Allow | str]:
    return grants if isinstance(grants, (str, Allow)) else list(grants)


@dataclass(frozen=True)
class SecretKey:
    """Issues tokens. Its text is `ed25519-secret:` and 64 hex digits."""

    text: str = field(repr=False)

    @classmethod
    def generate(cls) -> SecretKey:
        return cls(f"ed25519-secret:{os.urandom(32).hex()}")

    @property
    def public_key(self) -> str:
        return _native.public_key(self.text)

    def issue(self, grants: Iterable[Allow | str], *, expires_in: float) -> Token:
        """A token for these grants, which lasts `expires_in` seconds."""
        return Token(_native.issue_token(self.text, grants_json(grants), time.time() + expires_in, os.urandom(32)))


@dataclass(frozen=True)
class Token:
    """Signed grants. Whoever has the text has them, and can narrow them offline."""

    text: str = field(repr=False)

    def narrow(self, grants: Iterable[Allow | str], *, expires_in: float) -> Token:
        """A token for the calls that both this one and `grants` allow."""
        return Token(_native.narrow_token(self.text, grants_json(grants), time.time() + expires_in, os.urandom(32)))

    def verify(self, trusted: Sequence[str], ledger: Ledger) -> Policy:
        """Its policy, if one of these public keys issued it. Give one ledger wherever it may be presented."""
        return Policy._wrap(NativePolicy.from_token(self.text, trusted, ledger), (self.verify, (trusted, ledger)))
