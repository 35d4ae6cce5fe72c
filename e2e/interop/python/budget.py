"""Calls each tool that has an output schema with the official client, in both eras, and reads on in its cut result.

    python budget.py URL
"""

import asyncio
import sys

from mcp import Client


async def outcome(client, name):
    try:
        result = await client.call_tool(name, {})
    except RuntimeError as error:
        assert "Invalid structured content" in str(error), error
        return "refused"
    last = await client.call_tool("read_result", {"id": result.meta["io.patchbay/cut"]["id"], "path": "last"})
    return ("failed " if result.is_error else "shrunk ") + last.content[0].text


async def main():
    for mode in ("auto", "legacy"):
        async with Client(sys.argv[1], mode=mode) as client:
            for tool in (await client.list_tools()).tools:
                if tool.output_schema:
                    print(tool.name, await outcome(client, tool.name))


asyncio.run(main())
