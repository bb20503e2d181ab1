// The same SDK, one step at a time, with a checkpoint between the steps and guards around them.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openai } from "@ai-sdk/openai";
import { APICallError, generateText, jsonSchema, tool } from "ai";
import type { ModelMessage, ToolCallPart, ToolResultPart } from "ai";
import { checkResult, fitted, isStuck, tokensOf, withRetries } from "./guards.ts";
import { callTool, job } from "./job.ts";

const MAX_MESSAGES = 80;
const TIMEOUT_MS = 60_000;
const checkpoint = join(job.state_dir, "messages.json");
// No `execute`: a call is saved before it runs, so that its id is the same key after a crash.
const tools = Object.fromEntries(
  job.tools.map((spec) => [
    spec.name,
    tool({ description: spec.description, inputSchema: jsonSchema(spec.parameters) }),
  ]),
);
const messages: ModelMessage[] =
  job.resumed && existsSync(checkpoint)
    ? JSON.parse(readFileSync(checkpoint, "utf8"))
    : [{ role: "user", content: job.task }];
let maxTokens = job.context_window / 2;

function remember(...added: ModelMessage[]) {
  messages.push(...added);
  writeFileSync(`${checkpoint}.new`, JSON.stringify(messages));
  renameSync(`${checkpoint}.new`, checkpoint);
}

async function run({ toolCallId, toolName, input }: ToolCallPart): Promise<ToolResultPart> {
  const spec = job.tools.find(({ name }) => name === toolName)!;
  const headers = { "Idempotency-Key": `${job.session_id}/${toolCallId}` };
  const result = { type: "tool-result", toolCallId, toolName } as const;
  try {
    const value = await withRetries(() => callTool(spec, input, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) }));
    return { ...result, output: { type: "json", value: checkResult(value, spec.returns.type) } };
  } catch (error) {
    return { ...result, output: { type: "error-text", value: `${toolName} failed. Do not retry it. ${error}` } };
  }
}

/** How long to wait before asking the model again, or null if that is no use. */
function recovery(error: unknown): number | null {
  if (!APICallError.isInstance(error)) return null;
  if (error.responseBody?.includes("context_length_exceeded")) {
    maxTokens = tokensOf(fitted(messages, maxTokens)) / 2;
    return 0;
  }
  return error.isRetryable ? 1000 * (Number(error.responseHeaders?.["retry-after"]) || 0) : null;
}

const ask = () =>
  generateText({
    model: openai.chat("gpt-5.5"),
    instructions: job.instructions,
    messages: fitted(messages, maxTokens),
    tools,
    maxRetries: 0,
    timeout: TIMEOUT_MS,
  });

while (true) {
  const { content } = messages.at(-1)!;
  const calls = typeof content === "string" ? [] : content.filter((part) => part.type === "tool-call");
  if (calls.length) remember({ role: "tool", content: await Promise.all(calls.map(run)) });
  if (isStuck(messages)) throw new Error("the agent is going round in circles");
  if (messages.length > MAX_MESSAGES) throw new Error("the agent took too many steps");

  const reply = await withRetries(ask, recovery);
  if (reply.finishReason !== "stop" && reply.finishReason !== "tool-calls") {
    throw new Error(`the reply ended with ${reply.finishReason}`);
  }
  if (!reply.toolCalls.length) {
    if (!reply.text.trim()) throw new Error("the reply was empty");
    console.log(reply.text);
    break;
  }
  remember(...reply.responseMessages);
}
