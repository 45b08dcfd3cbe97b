"""Counts the bytes that a model reads and writes to find the three enterprise customers who owe most.

Needs `pip install mcp wardian`. Results count as compact JSON, which flatters the calls made one by one.
"""

import asyncio
import json
import os
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.types import TextContent

HERE = Path(__file__).parent


def size(value: Any) -> int:
    return len((value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))).encode())


async def use(arguments: list[str], calls: dict[str, dict[str, Any]], counts: Counter[str]) -> Any:
    """Makes the calls to one server, and gives the last result."""
    server = StdioServerParameters(command=sys.executable, args=arguments, cwd=HERE, env=dict(os.environ))
    async with Client(server) as client:
        tools = (await client.list_tools()).tools
        definitions = [{"name": it.name, "description": it.description, "schema": it.input_schema} for it in tools]
        counts["Tool definitions"] += size(definitions) + size(client.instructions or "")
        for name, given in calls.items():
            result = await client.call_tool(name, given)
            text = "".join(block.text for block in result.content if isinstance(block, TextContent))
            if result.is_error:
                raise SystemExit(text)
            counts["Calls written"] += size({"name": name, "arguments": given})
            counts["Results read"] += size(result.structured_content or text)
    return result.structured_content or text


async def main() -> None:
    one_by_one, in_a_script = Counter[str](), Counter[str]()
    script = {"lang": "js", "code": (HERE / "overdue.js").read_text()}
    calls = {"search_tools": {"query": "customers invoices"}, "run": script}
    answer, *_ = await asyncio.gather(
        use(["-m", "wardian", "mcp", "--manifest", "wardian.toml"], calls, in_a_script),
        use(["servers.py", "crm"], {"list_customers": {}}, one_by_one),
        use(["servers.py", "billing"], {"list_invoices": {"status": "overdue"}}, one_by_one),
    )
    print(answer)
    for row in one_by_one:
        print(f"| {row} | {one_by_one[row]:,} | {in_a_script[row]:,} |")
    print(f"| In all | {one_by_one.total():,} | {in_a_script.total():,} |")


if __name__ == "__main__":
    asyncio.run(main())
