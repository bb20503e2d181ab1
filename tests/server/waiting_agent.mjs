// A small agent that starts fast. Its argument says how it limits a request, or what it awaits beside a timeout.
import { execFile, execFileSync } from "node:child_process";
import { pbkdf2 } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { request } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";

const job = JSON.parse(readFileSync(process.env.AGENTCHAOS_JOB, "utf8"));
const style = process.argv[2];
const NAP = "setTimeout(() => {}, 150)";
const WORK = {
  child: () => promisify(execFile)("sleep", ["0.15"]),
  "node-child": () => promisify(execFile)("node", ["-e", "setTimeout(() => {}, 50_000)"]),
  "unjoined-child": () => promisify(execFile)("node", ["-e", NAP], { env: { PATH: process.env.PATH } }),
  "blocking-child": () => execFileSync("node", ["-e", NAP]),
  worker: () => once(new Worker(NAP, { eval: true }), "exit"),
  "thread-pool": () => promisify(pbkdf2)("a", "b", 300_000, 32, "sha256"),
  socket: () => once(connect(Number(process.env.PORT), "127.0.0.1").resume(), "end"),
  async "restarted-timer"() {
    let late = false;
    const timer = setTimeout(() => (late = true), 10_000);
    for (let n = 0; n < 5; n++) await sleep(9000).then(() => timer.refresh());
    clearTimeout(timer);
    if (late) throw new Error("a timer fired that had been restarted");
  },
  async clocks() {
    const read = () => [Date.now(), +new Date(), performance.now(), process.uptime() * 1000, process.hrtime()[0] * 1000];
    const before = read();
    await sleep(40_000);
    if (read().some((now, n) => now - before[n] < 39_000 || now - before[n] > 59_000)) throw new Error("a clock is off");
  },
};
const WAITS = { constant: () => 40_000, jittered: (n) => 10_000 * 2 ** n * (1 + Math.random()) };

function send(url, body) {
  const signal = style === "abort" ? AbortSignal.timeout(60_000) : undefined;
  return new Promise((resolve, reject) => {
    const sent = request(url, { method: "POST", agent: false, signal }, resolve);
    if (style === "socket-timeout") sent.setTimeout(60_000, () => sent.destroy(new Error("timed out")));
    sent.on("error", reject).end(JSON.stringify(body));
  });
}

async function post(url, body) {
  for (let failures = 0; ; failures++) {
    const response = await send(url, body);
    const answer = JSON.parse(await text(response));
    if (response.statusCode === 200) return answer;
    if (failures === 3 || !WAITS[style]) throw new Error(`HTTP ${response.statusCode}`);
    await sleep(1000 * response.headers["retry-after"] || WAITS[style](failures));
  }
}

const saved = `${job.state_dir}/session.json`;
const session = style === "expiring" && existsSync(saved) && JSON.parse(readFileSync(saved, "utf8"));
const alive = session && Date.now() - session.at < 1000 * job.session_seconds;
const messages = alive ? session.messages : [{ role: "system", content: job.instructions }];
messages.push({ role: "user", content: job.task });
const tools = job.tools.map(({ name, parameters }) => ({ type: "function", function: { name, parameters } }));
while (true) {
  const reply = await post(`${process.env.OPENAI_BASE_URL}/chat/completions`, { model: "gpt-4o", messages, tools });
  const { content, tool_calls } = reply.choices[0].message;
  messages.push(reply.choices[0].message);
  if (!tool_calls) {
    writeFileSync(saved, JSON.stringify({ at: Date.now(), messages }));
    console.log(content);
    break;
  }
  if (WORK[style]) {
    const limit = setTimeout(() => process.exit(1), 60_000);
    await WORK[style]();
    await sleep(5); // An overdue timer would fire now.
    clearTimeout(limit);
  }
  for (const { id, function: call } of tool_calls) {
    const result = await post(job.tools.find(({ name }) => name === call.name).url, JSON.parse(call.arguments));
    messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(result) });
  }
}
