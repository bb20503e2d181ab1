// Loaded into each Node process of a run. It says when its next timer is due, and moves its clocks when told.
// Whether to jump is decided outside, in skipper.py.
"use strict";

function join({ port, token, lead }) {
  const realNow = process.hrtime.bigint;
  const monotonicMs = () => Number(realNow()) / 1e6;
  const first = lead;
  moveClocks(() => lead, () => lead - first);
  // A worker's timers stay real, and nothing jumps while it has one.
  if (!require("node:worker_threads").isMainThread) return;

  const timers = new Map(); // Each live timer, with when it was made and what a jump made of it.
  const { setTimeout, clearTimeout, setImmediate } = require("node:timers");
  let reported = -Infinity;
  let reporting = false;
  let ours = false;

  function own(callback) {
    ours = true;
    const timer = setTimeout(callback, 1);
    ours = false;
    return timer;
  }

  /** Each live timer with the milliseconds that it has left. */
  function pending() {
    const probe = own(() => {});
    const now = probe._idleStart;
    clearTimeout(probe);
    const found = [];
    for (const [timer, moved] of timers) {
      const ms = moved.start === timer._idleStart ? moved.ms : timer._idleTimeout;
      if (timer._destroyed) timers.delete(timer);
      else found.push([timer, timer._idleStart + ms - now]);
    }
    return found;
  }

  function report(obeyed = false) {
    reporting = false;
    const left = pending().reduce((least, [, ms]) => Math.min(least, ms), Infinity);
    reported = monotonicMs() + left;
    line.write(`${JSON.stringify({ pid: process.pid, fd: line._handle?.fd, obeyed, due: reported + lead })}\n`);
  }

  function jump(to, decided) {
    for (const [timer, left] of to > lead ? pending() : []) {
      if (timers.get(timer).made > decided) continue;
      const [whole, ms] = [timer._idleTimeout, Math.max(1, Math.ceil(left - (to - lead)))];
      timer._idleTimeout = ms;
      timer.refresh();
      timer._idleTimeout = whole;
      // Node's starts are whole numbers, so this one shows whether the timer has been restarted since.
      timer._idleStart -= 0.25;
      timers.set(timer, { start: timer._idleStart, ms });
    }
    lead = to;
    reported = -Infinity;
    own(() => report(true));
  }

  // A hook sees Node's own timers too: those of sockets, of AbortSignal.timeout and of timers/promises.
  const hook = {
    trackPromises: false,
    init(_id, type, _trigger, timer) {
      if (type !== "Timeout" || ours) return;
      timers.set(timer, { made: monotonicMs() });
      if (!reporting && (monotonicMs() + timer._idleTimeout < reported || timers.size % 1024 === 0)) {
        reporting = true;
        setImmediate(report);
      }
    },
  };
  require("node:async_hooks").createHook(hook).enable();

  const line = require("node:net").connect({ port, host: "127.0.0.1", noDelay: true }).unref();
  line.on("error", () => {}).once("connect", report);
  line.on("data", (order) => jump(...order.toString().trim().split("\n").at(-1).split(" ").map(Number)));
  line.write(`${token}\n`);
  // A write that the kernel holds back would look like silence.
  require("node:diagnostics_channel").subscribe("net.client.socket", ({ socket }) => socket.setNoDelay(true));
}

function moveClocks(lead, skipped) {
  const [wall, precise, uptime, nanoseconds] = [Date.now, performance.now, process.uptime, process.hrtime.bigint];
  const now = (Date.now = () => wall() + lead());
  globalThis.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (real, given, kind) => Reflect.construct(real, given.length ? given : [now()], kind),
    apply: (real) => new real(now()).toString(),
  });
  performance.now = () => precise.call(performance) + skipped();
  Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + lead() });
  process.uptime = () => uptime() + skipped() / 1000;
  const bigint = () => nanoseconds() + BigInt(lead()) * 1_000_000n;
  process.hrtime = ([seconds, rest] = [0, 0]) => {
    const since = bigint() - BigInt(seconds) * 1_000_000_000n - BigInt(rest);
    return [Number(since / 1_000_000_000n), Number(since % 1_000_000_000n)];
  };
  process.hrtime.bigint = bigint;
}

// Other runtimes imitate Node, but not its timers. A process that does not join keeps the whole run in real time.
if (!process.versions.bun && !process.versions.deno && !process.permission && parseInt(process.versions.node) >= 20) {
  const { existsSync, readFileSync } = require("node:fs");
  const invitation = process.env.AGENTCHAOS_CLOCK;
  if (invitation && existsSync(invitation)) join(JSON.parse(readFileSync(invitation, "utf8")));
}
