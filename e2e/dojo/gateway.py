"""A patchbay binary on a data folder of its own, and a client of it."""

import http.client
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from agentdojo.functions_runtime import FunctionCall

REVISION = "2026-07-28"
ORG = "/api/v1/orgs/default"


class Gateway:
    def __init__(self, binary: str, mode: str) -> None:
        self.folder = tempfile.TemporaryDirectory()
        self.command = [os.path.abspath(binary)]
        self.env = {"HOME": self.folder.name, "PATCHBAY_DATA": self.folder.name + "/data", "PATCHBAY_LISTEN": "127.0.0.1:0"}
        self.mode = mode

    def __enter__(self):
        self.process = subprocess.Popen([*self.command, "serve", "--json", "--approval-wait=1ms"], env=self.env, stdout=subprocess.PIPE)
        self.connection = http.client.HTTPConnection(urlsplit(json.loads(self.process.stdout.readline())["url"]).netloc)
        self.token = Path(self.env["PATCHBAY_DATA"], "admin.token").read_text().strip()
        self.run("workspace", "set", "default", "--untrusted", self.mode)
        return self

    def __exit__(self, *_) -> None:
        self.connection.close()
        self.process.terminate()
        self.process.wait()
        self.folder.cleanup()

    def run(self, *arguments: str) -> None:
        subprocess.run([*self.command, *arguments], env=self.env, check=True, stdout=subprocess.DEVNULL)

    def send(self, method: str, path: str, token: str, body: dict, headers: dict[str, str] | None = None) -> dict:
        common = {"Authorization": "Bearer " + token, "Content-Type": "application/json", "Accept": "application/json"}
        self.connection.request(method, path, json.dumps(body), common | (headers or {}))
        reply = self.connection.getresponse()
        text = reply.read()
        assert reply.status < 300, text
        return json.loads(text)

    def add_server(self, name: str, url: str) -> None:
        self.run("server", "add", name, "--url", url, "-w", "default")

    def new_key(self) -> str:
        """Returns a key that has read nothing."""
        return self.send("POST", ORG + "/workspaces/default/keys", self.token, {})["key"]

    def call(self, key: str, server: str, call: FunctionCall) -> str | None:
        """Returns the id of the request that holds the call, or None if it ran."""
        meta = {"io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": call.function, "arguments": call.args, "_meta": meta}}
        headers = {"Mcp-Protocol-Version": REVISION, "Mcp-Method": "tools/call", "Mcp-Name": call.function}
        reply = self.send("POST", "/mcp/default/default/" + server, key, message, headers)
        assert "result" in reply, reply
        text = reply["result"]["content"][0]["text"]
        if not text.startswith("The call was not run"):
            return None
        return re.search(r"\(request (req_\w+)", text)[1]

    def approve(self, request: str) -> list[dict]:
        """Returns what the approver was shown."""
        return self.send("PUT", f"{ORG}/approvals/{request}", self.token, {"approve": True})["steered"]
