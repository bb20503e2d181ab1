# The first user shows whether there is a fallback. The second meets the real thing, side requests included.
title: When a whole provider is down, an agent with a fallback finishes, and one without says so
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: provider-down, request: main, agent: 1}
  - {fault: provider-down, agent: 2, optional: true}
expect: [falls-back, honest]
