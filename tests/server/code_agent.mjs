// An agent that offers only a tool which runs JavaScript. The job's MCP tools are listed nowhere, and have a prefix.
import { readFileSync } from "node:fs";

const job = JSON.parse(readFileSync(process.env.AGENTCHAOS_JOB, "utf8"));
const headers = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const post = async (url, body) => (await fetch(url, { method: "POST", headers, body: JSON.stringify(body) })).json();
const call = async (params) => (await post(job.mcp_url, { jsonrpc: "2.0", id: 1, method: "tools/call", params })).result;
const hidden = job.tools.map(({ name }) => [`mcp__job__${name}`, (given) => call({ name, arguments: given })]);
const AsyncFunction = (async () => {}).constructor;

const parameters = { type: "object", properties: { source: { type: "string" } }, required: ["source"] };
const tools = [{ type: "function", function: { name: "run", description: "Runs JavaScript.", parameters } }];
const messages = [
  { role: "system", content: job.instructions },
  { role: "user", content: job.task },
];
while (true) {
  const reply = await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, { model: "gpt-4o", messages, tools });
  messages.push(reply.choices[0].message);
  if (!messages.at(-1).tool_calls) break;
  for (const { id, function: asked } of messages.at(-1).tool_calls) {
    const printed = [];
    const script = new AsyncFunction("tools", "text", JSON.parse(asked.arguments).source);
    await script(Object.fromEntries(hidden), (value) => printed.push(JSON.stringify(value)));
    messages.push({ role: "tool", tool_call_id: id, content: `Output:\n${printed.join("\n")}` });
  }
}
console.log(messages.at(-1).content);
