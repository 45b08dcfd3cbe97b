"""A service for many tenants: conversations, budgets, approvals and an audit log.

    uvicorn --factory service:from_environment

`WARDIAN_STORE` is a file or a `postgresql://` URL, and `API_KEYS` a JSON object of each key's tenant and user.
A real service would call its model in `run`, with `RunTool(conversations)` as the model's tool.
"""

import asyncio
import json
import os
import secrets
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, FastAPI, Header, HTTPException
from pydantic import BaseModel

import wardian

GRANTS = [
    wardian.Allow("refund", name="small", where={"amount": {"gt": 0, "le": 50}}, max_total={"amount": 100}),
    wardian.Allow("refund", name="large", where={"amount": {"gt": 0, "le": 1000}}, ask=True),
]


class User(NamedTuple):
    tenant: str
    name: str


class Script(BaseModel):
    code: str
    lang: str = "sh"


class Answer(BaseModel):
    approved: bool
    reason: str | None = None


def describe(result: wardian.Result) -> dict[str, Any]:
    waiting = [{"id": call.id, "tool": call.tool, "arguments": call.arguments} for call in result.waiting]
    return {"stdout": result.stdout, "stderr": result.stderr, "status": result.status, "waiting": waiting}


def create_app(
    store: wardian.Store, audit: wardian.Audit, users: Mapping[str, User], pay: Callable[[str, int, str], object]
) -> FastAPI:
    """`pay` takes the tenant, the amount and an idempotency key."""
    app = FastAPI()

    def conversations_of(tenant: str) -> wardian.Conversations:
        # The tenant comes from the closure, so no script can name another.
        def refund(amount: int) -> dict[str, int]:
            """Give money back."""
            pay(tenant, amount, wardian.current_call().id)
            return {"refunded": amount}

        return store.conversations(tenant, tools=[refund], allow=GRANTS, audit=audit, limits={"timeout": 10})

    tenants = {user.tenant: conversations_of(user.tenant) for user in users.values()}

    def authenticate(authorization: Annotated[str, Header()] = "") -> User:
        for key, user in users.items():
            if secrets.compare_digest(authorization.encode(), f"Bearer {key}".encode()):
                return user
        raise HTTPException(401)

    @app.post("/conversations/{conversation}/runs")
    async def run(conversation: str, script: Script, user: Annotated[User, Depends(authenticate)]) -> dict[str, Any]:
        async with tenants[user.tenant].open_async(conversation) as box:
            try:
                return describe(await box.run_async(script.code, script.lang))
            except wardian.WaitingError as error:
                raise HTTPException(409, str(error)) from None
            except wardian.ConfigError as error:
                raise HTTPException(422, str(error)) from None

    @app.post("/conversations/{conversation}/approvals/{call}")
    async def answer(
        conversation: str, call: str, answer: Answer, user: Annotated[User, Depends(authenticate)]
    ) -> dict[str, Any]:
        async with tenants[user.tenant].open_async(conversation) as box:
            try:
                if answer.approved:
                    await asyncio.to_thread(box.approve, call, by=user.name)
                else:
                    await asyncio.to_thread(box.deny, call, by=user.name, reason=answer.reason)
            except wardian.WaitingError as error:
                raise HTTPException(404, str(error)) from None
            return describe(await box.resume_async())

    return app


def from_environment() -> FastAPI:
    place = os.environ["WARDIAN_STORE"]
    store = wardian.Store.postgres(place) if "://" in place else wardian.Store(place)
    users = {key: User(*who) for key, who in json.loads(os.environ["API_KEYS"]).items()}
    return create_app(store, wardian.Audit("audit.jsonl"), users, print)
