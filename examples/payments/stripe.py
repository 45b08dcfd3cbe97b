"""A mock payment service: JSON arguments on stdin, a JSON result on stdout."""

import json
import os
import sys

TRANSACTIONS = [
    {"id": "txn_1", "customer": "cus_123", "amount": 450, "disputed": False},
    {"id": "txn_2", "customer": "cus_123", "amount": 12000, "disputed": True},
    {"id": "txn_3", "customer": "cus_123", "amount": 3100, "disputed": False},
    {"id": "txn_4", "customer": "cus_456", "amount": 9900, "disputed": False},
]


def call(tool: str, arguments: dict[str, object]) -> object:
    if tool == "stripe/listTransactions":
        return [row for row in TRANSACTIONS if row["customer"] == arguments["customer"]]
    # A real service would take the call's id as its idempotency key.
    return {"id": f"ch_{os.environ['WARDIAN_CALL_ID']}", "status": "paid", **arguments}


if __name__ == "__main__":
    json.dump(call(os.environ["WARDIAN_TOOL"], json.load(sys.stdin)), sys.stdout)
