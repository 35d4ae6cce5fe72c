// Connects the TypeScript client of a major version, "1" or "2", over Streamable HTTP.
export async function connect(major, url) {
  const { Client } = await import(major === "1" ? "@modelcontextprotocol/sdk/client/index.js" : "@modelcontextprotocol/client");
  const { StreamableHTTPClientTransport } = await import(major === "1" ? "@modelcontextprotocol/sdk/client/streamableHttp.js" : "@modelcontextprotocol/client");
  const client = new Client({ name: "interop", version: "1" }, major === "1" ? {} : { versionNegotiation: { mode: "auto" } });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  return client;
}
