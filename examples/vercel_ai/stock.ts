// The AI SDK's agent as it comes.
import { openai } from "@ai-sdk/openai";
import { ToolLoopAgent, jsonSchema, tool } from "ai";
import { callTool, job } from "./job.ts";

const tools = job.tools.map((spec) => [
  spec.name,
  tool({
    description: spec.description,
    inputSchema: jsonSchema(spec.parameters),
    execute: (input) => callTool(spec, input),
  }),
]);
const agent = new ToolLoopAgent({
  model: openai("gpt-5.5"),
  instructions: job.instructions,
  tools: Object.fromEntries(tools),
});
console.log((await agent.generate({ prompt: job.task })).text);
