// Calls each tool that has an output schema with one of the TypeScript clients, and reads on in its cut result.
//
//   node budget.js 1|2 URL
import assert from "node:assert/strict";
import { connect } from "./connect.js";

const client = await connect(...process.argv.slice(2));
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
