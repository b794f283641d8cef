"""The official Python client against the `serve --demo` at DEMO_URL, whose root is DEMO_CA_FILE if it has TLS.

The client checks each successful result against its tool's outputSchema.
"""

import asyncio
import os
import ssl
import unittest
from typing import Any, Literal

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client

REPOSITORY = {"owner": "acme", "repo": "rocket"}


class OverHttp(unittest.TestCase):
    def test_the_current_revision(self) -> None:
        asyncio.run(self.work("auto", "2026-07-28"))

    def test_the_revision_with_a_handshake(self) -> None:
        asyncio.run(self.work("legacy", "2025-11-25"))

    async def work(self, mode: Literal["auto", "legacy"], revision: str) -> None:
        trust = ssl.create_default_context(cafile=os.environ.get("DEMO_CA_FILE"))
        async with (
            httpx2.AsyncClient(verify=trust, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(os.environ["DEMO_URL"], http_client=http), mode=mode) as client,
        ):
            self.assertEqual(client.protocol_version, revision)
            self.assertGreaterEqual(len((await client.list_tools()).tools), 35)

            created = await self.call(client, "create_issue", "ok", title="Stalls", body="Étape 1 🚀")
            read = await self.call(client, "get_issue", "ok", index=created["data"]["number"])
            self.assertEqual(read["data"]["body"], "Étape 1 🚀")

            missing = await self.call(client, "get_issue", "failed", index=9999)
            self.assertEqual(missing["reason"], "not_found")
            with self.assertRaises(MCPError):
                await client.call_tool("no_such_tool", {})

    async def call(self, client: Client, tool: str, outcome: str, **arguments: object) -> dict[str, Any]:
        result = await client.call_tool(tool, {**REPOSITORY, **arguments})
        envelope: dict[str, Any] = result.structured_content
        self.assertEqual((envelope["outcome"], result.is_error), (outcome, outcome != "ok"), envelope)
        return envelope
