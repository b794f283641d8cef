// The official TypeScript clients against `mcp --demo`, or against the `serve --demo` at DEMO_URL.
// Once they have listed the tools, they check each result against its outputSchema, and throw on a misfit.
import assert from "node:assert/strict";
import { test } from "node:test";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/client/validators/ajv";
import { Client as OlderClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as OlderTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as OlderHttpTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

type Arguments = Record<string, unknown>;

interface Envelope {
  outcome: string;
  reason?: string;
  data?: Record<string, unknown>;
}

interface Connection {
  listTools(): Promise<{ tools: { name: string; outputSchema?: object | undefined }[] }>;
  callTool(call: { name: string; arguments: Arguments }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

const identity = { name: "client-checks", version: "1" };
const repository = { owner: "acme", repo: "rocket" };
const url = process.env.DEMO_URL === undefined ? undefined : new URL(process.env.DEMO_URL);
const server = {
  command: process.env.VBCDX_FORGEJO_BIN ?? "../../target/debug/vbcdx-forgejo",
  args: ["mcp", "--demo"],
  env: { VBCDX_FORGEJO_TOOLSETS: "all" },
  stderr: "ignore" as const,
};

async function current(mode: "auto" | "legacy", revision: string): Promise<Connection> {
  const client = new Client(identity, { versionNegotiation: { mode } });
  await client.connect(url ? new StreamableHTTPClientTransport(url) : new StdioClientTransport(server));
  const agreed = client.getNegotiatedProtocolVersion();
  if (agreed !== revision) {
    await client.close();
    assert.fail(`expected revision ${revision}, not ${String(agreed)}`);
  }
  return client;
}

async function older(): Promise<Connection> {
  const client = new OlderClient(identity);
  await client.connect(url ? new OlderHttpTransport(url) : new OlderTransport(server));
  return client;
}

const clients: Record<string, () => Promise<Connection>> = {
  "client 2 on 2026-07-28": () => current("auto", "2026-07-28"),
  "client 2 on 2025-11-25": () => current("legacy", "2025-11-25"),
  "SDK 1 on 2025-11-25": older,
};

for (const [title, connect] of Object.entries(clients)) {
  await test(title, async (context) => {
    const client = await connect();
    context.after(() => client.close());

    const { tools } = await client.listTools();
    assert.ok(tools.length >= 35);
    const schemas = new Map(tools.map((tool) => [tool.name, tool.outputSchema]));
    const ajv = new AjvJsonSchemaValidator();

    async function call(name: string, values: Arguments, outcome: string, reason?: string): Promise<Envelope> {
      const result = await client.callTool({ name, arguments: values });
      const envelope = result.structuredContent as Envelope;
      assert.deepEqual([envelope.outcome, envelope.reason], [outcome, reason], JSON.stringify(envelope));
      assert.equal(result.isError, reason !== undefined);

      // Some versions skip their own check on an error, and some hosts do not.
      const schema = schemas.get(name);
      assert.ok(schema, `${name} has an outputSchema`);
      const validate = ajv.getValidator(schema);
      assert.equal(validate(envelope).errorMessage, undefined);
      assert.equal(validate({ ...envelope, outcome: 7 }).valid, false);
      return envelope;
    }

    await call("whoami", {}, "ok");
    for (const list of ["list_issues", "list_pull_requests", "list_labels", "list_branches", "list_workflow_runs"]) {
      const page = await call(list, repository, "ok");
      assert.ok(Number(page.data?.count) > 0, `${list} lists something`);
    }

    const created = await call("create_issue", { ...repository, title: "Stalls", body: "Étape 1 🚀" }, "ok");
    const issue = { ...repository, index: created.data?.number };
    await call("update_issue", { ...issue, state: "closed", comment: "Fixed" }, "ok");
    const read = await call("get_issue", { ...issue, include: ["comments"] }, "ok");
    assert.deepEqual([read.data?.state, read.data?.body], ["closed", "Étape 1 🚀"]);

    await call("get_issue", { ...repository, index: 9999 }, "failed", "not_found");
    await call("get_issue", { ...repository, index: "seven" }, "refused", "validation_failed");
    await call("cancel_workflow_run", { ...repository, run_id: 1, confirm: "yes" }, "refused", "confirmation_mismatch");
    await assert.rejects(client.callTool({ name: "no_such_tool", arguments: {} }), { code: -32602 });
  });
}
