"""Two MCP servers with made-up data: `python3 servers.py crm|billing`. Needs `pip install mcp`."""

import sys
from typing import Any

from mcp.server import MCPServer

crm, billing = MCPServer("crm"), MCPServer("billing")


@crm.tool()
def list_customers() -> dict[str, Any]:
    """List every customer, with their plan and who looks after them."""
    plans, owners = ["free", "team", "enterprise"], ["Ada", "Grace", "Linus", "Ken", "Barbara"]
    customers = [
        {"id": f"cus_{n}", "name": f"Company {n}", "plan": plans[n % 3], "owner": owners[n % 5]} for n in range(200)
    ]
    return {"customers": customers}


@billing.tool()
def list_invoices(status: str) -> dict[str, Any]:
    """List the invoices that are `paid` or `overdue`, with amounts in cents."""
    invoices = [
        {"id": f"in_{n}", "customer": f"cus_{n * 7 % 200}", "amount": 1000 + n * n * 37 % 90_000}
        for n in range(3000)
        if (n % 7 == 0) == (status == "overdue")
    ]
    return {"invoices": invoices}


@billing.tool()
def send_reminder(customer: str) -> str:
    """Remind a customer to pay."""
    return f"reminded {customer}"


if __name__ == "__main__":
    {"crm": crm, "billing": billing}[sys.argv[1]].run()
