// The job that agentchaos gives a command, and a call to one of its tools.
import { readFileSync } from "node:fs";
import type { JSONSchema7, JSONValue } from "ai";

export interface JobTool {
  name: string;
  description: string;
  parameters: JSONSchema7;
  returns: { type: string };
  url: string;
}

export const job: {
  task: string;
  instructions: string;
  tools: JobTool[];
  write_tools: string[];
  session_id: string;
  state_dir: string;
  resumed: boolean;
  context_window: number;
} = JSON.parse(readFileSync(process.env.AGENTCHAOS_JOB!, "utf8"));

export async function callTool(tool: JobTool, input: unknown, options: RequestInit = {}): Promise<JSONValue> {
  const response = await fetch(tool.url, { method: "POST", body: JSON.stringify(input), ...options });
  if (!response.ok) throw new Error(`${tool.name} failed with HTTP ${response.status}: ${await response.text()}`);
  return (await response.json()) as JSONValue;
}
