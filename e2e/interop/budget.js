// Calls each tool that has an output schema with one of the TypeScript clients, and reads on in its cut result.
//
//   node budget.js 1|2 URL
import assert from "node:assert/strict";

const [major, url] = process.argv.slice(2);
const { Client } = await import(major === "1" ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
const { StreamableHTTPClientTransport } = await import(major === "1" ? "@modelcontextprotocol/sdk/client/streamableHttp.js" : "@modelcontextprotocol/client");
const client = new Client({ name: "interop", version: "1" }, major === "1" ? {} : { versionNegotiation: { mode: "auto" } });
await client.connect(new StreamableHTTPClientTransport(new URL(url)));

const { tools } = await client.listTools();
for (const { name } of tools.filter((tool) => tool.outputSchema)) {
  const result = await client.callTool({ name, arguments: {} }).catch((error) => assert.match(error.message, /output schema/));
  if (!result) {
    console.log(name, "refused");
    continue;
  }
  const last = await client.callTool({ name: "read_result", arguments: { id: result._meta["io.patchbay/cut"].id, path: "last" } });
  console.log(name, result.isError ? "failed" : "shrunk", last.content[0].text);
}
await client.close();
