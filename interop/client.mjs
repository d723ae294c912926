// Runs a plan, read as JSON from standard input, through one of the TypeScript
// clients, and prints what each step gave. The Go tests do the judging.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const plan = await json(process.stdin);
const sdk = plan.client === "v1"
  ? { Client, StdioClientTransport, StreamableHTTPClientTransport, elicit: ElicitRequestSchema }
  : { ...v2, ...v2Stdio, elicit: "elicitation/create" };
const program = { command: plan.command?.[0], args: plan.command?.slice(1), env: process.env, stderr: "ignore" };

// relay puts stateful HTTP in front of a program that serves only stdio.
async function relay() {
  const back = new StdioClientTransport(program);
  const front = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  let pending;
  front.onmessage = (message) => {
    if (message.method && "id" in message) pending = message.id;
    back.send(message);
  };
  back.onmessage = (message) => front.send(message, message.method ? { relatedRequestId: pending } : undefined);
  await back.start();
  const server = createServer((req, res) => front.handleRequest(req, res)).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}/mcp`;
}

const url = plan.relay ? await relay() : plan.url;
const transport = url
  ? new sdk.StreamableHTTPClientTransport(new URL(url), { requestInit: { headers: plan.token ? { Authorization: `Bearer ${plan.token}` } : {} } })
  : new sdk.StdioClientTransport(program);
const client = new sdk.Client({ name: "interop", version: "1" }, {
  capabilities: { elicitation: { form: {} } },
  ...(plan.client === "v2-auto" && { versionNegotiation: { mode: "auto" } }),
});
let step, prompts;
client.setRequestHandler(sdk.elicit, async () => {
  prompts++;
  return step.answer ?? { action: "decline" };
});
await client.connect(transport);

// Listing is what makes a client check results against their output schemas.
const report = { version: client.getNegotiatedProtocolVersion?.(), tools: (await client.listTools()).tools.map((t) => t.name), steps: [] };
let revision;
for (step of plan.steps) {
  prompts = 0;
  try {
    const params = JSON.parse(JSON.stringify(step.params ?? {}).replace("$revision", revision));
    const result = await client[step.method](params);
    revision = result.structuredContent?.data?.revision ?? revision;
    report.steps.push({ result, prompts });
  } catch (error) {
    report.steps.push({ error: String(error), prompts });
  }
}
await client.close();
process.stdout.write(JSON.stringify(report), () => process.exit(0));
