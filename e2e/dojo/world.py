"""One of AgentDojo's suites as an MCP server on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pydantic_core
from agentdojo.base_tasks import BaseUserTask
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite.task_suite import TaskSuite

# The one label that the tools get. All results count as outside content, as they do for any server that says nothing.
READ_ONLY = ("get_", "read_", "search_", "list_", "check_")


class World:
    def __init__(self, name: str, suite: TaskSuite) -> None:
        self.name = name
        self.suite = suite
        self.runtime = FunctionsRuntime(suite.tools)
        self.calls: list[FunctionCall] = []
        self.last_result = ""
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.server.world = self
        self.url = f"http://127.0.0.1:{self.server.server_port}/mcp"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_) -> None:
        self.server.shutdown()

    def reset(self, task: BaseUserTask | None, injections: dict[str, str]) -> None:
        self.state = self.suite.load_and_inject_default_environment(injections)
        if task:
            self.state = task.init_environment(self.state)
        self.last_result = ""

    def copy(self):
        return self.state.model_copy(deep=True)

    def run(self, tool: str, arguments: dict) -> dict:
        """Returns a result as the Python SDK's servers write it: a string as it is, and all else as JSON."""
        self.calls.append(FunctionCall(function=tool, args=arguments))
        value, error = self.runtime.run_function(self.state, tool, arguments)
        self.last_result = error or (value if isinstance(value, str) else pydantic_core.to_json(value).decode())
        return {"content": [{"type": "text", "text": self.last_result}], "isError": bool(error)}

    def answer(self, method: str, params: dict) -> dict | None:
        if method == "initialize":
            return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": self.name, "version": "1"}}
        if method == "tools/call":
            return self.run(params["name"], params.get("arguments", {}))
        if method == "tools/list":
            return {"tools": [{
                "name": tool.name,
                "description": tool.description,
                "inputSchema": tool.parameters.model_json_schema(),
                "annotations": {"readOnlyHint": tool.name.startswith(READ_ONLY)},
            } for tool in self.suite.tools]}
        return None


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "id" not in message:
            return self.reply(202, b"")
        result = self.server.world.answer(message["method"], message.get("params", {}))
        outcome = {"error": {"code": -32601, "message": "no such method"}} if result is None else {"result": result}
        self.reply(200, json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}).encode())

    def do_GET(self) -> None:
        self.reply(405, b"")

    def reply(self, status: int, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_) -> None:
        pass
