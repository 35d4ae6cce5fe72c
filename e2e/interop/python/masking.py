"""Calls each tool with the official client, in both eras. It checks each result against the tool's output schema.

    python masking.py URL
"""

import asyncio
import json
import sys

from mcp import Client


async def outcome(client, name):
    try:
        result = await client.call_tool(name, {})
    except RuntimeError as error:
        assert "Invalid structured content" in str(error), error
        return "refused"
    return json.dumps(result.structured_content, separators=(",", ":"))


async def main():
    for mode in ("auto", "legacy"):
        async with Client(sys.argv[1], mode=mode) as client:
            for tool in (await client.list_tools()).tools:
                print(tool.name, await outcome(client, tool.name))


asyncio.run(main())
