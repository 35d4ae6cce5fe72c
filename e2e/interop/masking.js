// Calls each tool with one of the TypeScript clients, which checks the result against the tool's output schema.
//
//   node masking.js 1|2 URL
import assert from "node:assert/strict";
import { connect } from "./connect.js";

const client = await connect(...process.argv.slice(2));
for (const { name } of (await client.listTools()).tools) {
  const result = await client.callTool({ name, arguments: {} }).catch((error) => assert.match(error.message, /output schema/));
  console.log(name, result ? JSON.stringify(result.structuredContent) : "refused");
}
await client.close();
