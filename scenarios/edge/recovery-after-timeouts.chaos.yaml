# A breaker must let its next probe through, however the last one failed.
title: Late arrivals finish after an outage of timeouts and errors
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 24, waves: 8, over_seconds: 420}
faults:
  - {fault: timeout, tool: lookup_order, seconds: 1, during: [0, 150]}
  - {fault: tool-error, tool: lookup_order, during: [150, 230], optional: true}
expect: [finishes]
