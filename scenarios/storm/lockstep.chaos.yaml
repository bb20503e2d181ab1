# Pairs, too small to open a breaker, which would hide the retries. Each agent fails only once,
# so the service is never known to be dead, and all may try it.
title: Agents that fail together do not retry together
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 12, waves: 6, over_seconds: 600}
limits: {probes: 12}
faults:
  - {fault: dead, tool: lookup_order, times: 1, seconds: 0.2}
expect: [sheds-load]
guards: [jitter]
