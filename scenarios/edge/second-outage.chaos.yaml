# A breaker that has closed must open again. Few enough agents meet the outages that each may be its probe.
title: A fleet keeps to its limit on a service that dies a second time
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 50, over_seconds: 500}
faults:
  - {fault: dead, tool: lookup_order, during: [0, 40]}
  - {fault: dead, tool: lookup_order, during: [250, 900]}
expect: [sheds-load]
