// What hardened.ts adds to the SDK. None of it knows about agentchaos.
import { setTimeout as sleep } from "node:timers/promises";
import { mapToolResults, type JSONValue, type ModelMessage } from "ai";

/** Three tries, with waits that grow and differ from process to process. */
export async function withRetries<T>(attempt: () => Promise<T>, wait = (_: unknown): number | null => 0): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await attempt();
    } catch (error) {
      const askedMs = wait(error);
      if (failures === 3 || askedMs === null) throw error;
      await sleep(askedMs + 100 * 2 ** failures * (1 + Math.random()));
    }
  }
}

/** Throws for a result that a model could mistake for success. */
export function checkResult(result: JSONValue, declared: string): JSONValue {
  const type = result === null ? "null" : Array.isArray(result) ? "array" : typeof result;
  if (type !== declared.replace("integer", "number")) throw new Error(`expected ${declared}, got ${type}`);
  if (typeof result === "string" && /^\s*($|error:|<!doctype|<html)/i.test(result)) {
    throw new Error(`unusable result: ${JSON.stringify(result.slice(0, 200))}`);
  }
  return result;
}

const VOLATILE = /[0-9a-f]{8}-[0-9a-f-]{27}|\d{4}-\d\d-\d\dT[\d:.+Z-]+/g;

/** Whether one result, or one remark but for its numbers, has come up in four of the last twelve steps. */
export function isStuck(messages: ModelMessage[]): boolean {
  const seen = new Map<string, number>();
  for (const { content } of messages.slice(-24)) {
    const marks = new Set<string>();
    for (const part of typeof content === "string" ? [] : content) {
      if (part.type === "text" && part.text) marks.add(part.text.replace(/\d+/g, ""));
      if (part.type === "tool-result") marks.add(JSON.stringify(part.output).replace(VOLATILE, ""));
    }
    for (const mark of marks) seen.set(mark, (seen.get(mark) ?? 0) + 1);
  }
  return [...seen.values()].some((times) => times >= 4);
}

export const tokensOf = (messages: ModelMessage[]) => Buffer.byteLength(JSON.stringify(messages)) / 4;

/** Clips the long strings in results, older ones first. The task, the calls and short facts all stay. */
export function fitted(messages: ModelMessage[], maxTokens: number): ModelMessage[] {
  const clip = (_: string, value: unknown) =>
    typeof value === "string" && value.length > 200 ? `${value.slice(0, 200)} [truncated]` : value;
  for (let whole = messages.length; whole >= 0 && tokensOf(messages) > maxTokens; whole--) {
    messages = mapToolResults(messages, ({ output, exchangesFromEnd }) =>
      exchangesFromEnd >= whole ? JSON.parse(JSON.stringify(output, clip)) : undefined,
    );
  }
  return messages;
}
