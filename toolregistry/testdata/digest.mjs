// The digest format of docs/registry.md, with no dependency. Needs Node.js 20.
//
//   node digest.mjs vectors.json      prints the result for each vector
//   node digest.mjs -- command args   prints the result for a server on stdio
import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const byFirst = ([a], [b]) => (a < b ? -1 : a > b ? 1 : 0);

function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  if (typeof value === "string") return JSON.stringify(value.toWellFormed());
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error("a number is too large");
  if (value === null || typeof value !== "object") return JSON.stringify(value);
  const members = Object.entries(value).filter(([, v]) => v !== undefined).map(([k, v]) => [k.toWellFormed(), v]);
  return `{${members.sort(byFirst).map(([k, v]) => `${canonical(k)}:${canonical(v)}`).join(",")}}`;
}

const digest = (value) => "sha256:" + createHash("sha256").update(canonical(value)).digest("hex");
const present = (value) => value ?? undefined;
const filled = (value) => (value && (typeof value === "string" || Object.keys(value).length) ? value : undefined);

function definition(tool) {
  if (!tool?.name) throw new Error("a tool has no name");
  const hints = tool.annotations ?? {};
  return {
    name: tool.name.toWellFormed(),
    title: filled(tool.title),
    description: filled(tool.description),
    inputSchema: present(tool.inputSchema),
    outputSchema: present(tool.outputSchema),
    _meta: filled(tool._meta),
    annotations: {
      readOnlyHint: hints.readOnlyHint ?? false,
      idempotentHint: hints.idempotentHint ?? false,
      destructiveHint: present(hints.destructiveHint),
      openWorldHint: present(hints.openWorldHint),
      title: filled(hints.title),
    },
    icons: filled(tool.icons)?.map((icon) => ({
      src: icon.src ?? "",
      mimeType: filled(icon.mimeType),
      theme: filled(icon.theme),
      sizes: filled(icon.sizes),
    })),
  };
}

function snapshot({ instructions, pages }) {
  const named = pages.flat().map(definition).map((d) => [d.name, d]).sort(byFirst);
  if (new Map(named).size < named.length) throw new Error("two tools have one name");
  const whole = { instructions: instructions ?? "", tools: named.map(([, d]) => d) };
  return { canonical: canonical(whole), digest: digest(whole), tools: Object.fromEntries(named.map(([n, d]) => [n, digest(d)])) };
}

async function ask(command, ...args) {
  const server = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
  const lines = createInterface({ input: server.stdout })[Symbol.asyncIterator]();
  const send = (message) => server.stdin.write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\n");
  let id = 0;
  async function request(method, params) {
    send({ id: ++id, method, params });
    for (let line; !(line = await lines.next()).done; ) {
      const message = JSON.parse(line.value);
      if (message.error) throw new Error(JSON.stringify(message.error));
      if (message.id === id && !message.method) return message.result;
    }
    throw new Error("the server exited");
  }
  try {
    const { instructions } = await request("initialize", {
      protocolVersion: "2025-11-25",
      clientInfo: { name: "digest.mjs", version: "1" },
      capabilities: { roots: {}, sampling: {}, elicitation: { form: {}, url: {} } },
    });
    send({ method: "notifications/initialized" });
    const pages = [];
    let cursor;
    do {
      const page = await request("tools/list", { cursor });
      pages.push(page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return { instructions, pages };
  } finally {
    server.kill("SIGKILL");
  }
}

function tryVector(vector) {
  try {
    return snapshot(vector);
  } catch {
    return { error: true };
  }
}

const [first, ...rest] = process.argv.slice(2);
const result = first === "--" ? snapshot(await ask(...rest)) : JSON.parse(readFileSync(first, "utf8")).map(tryVector);
console.log(JSON.stringify(result));
