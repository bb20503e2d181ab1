# A breaker for each agent is not enough.
title: A fleet stops calling what it knows to be dead
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 100, over_seconds: 60}
faults:
  - {fault: dead, tool: lookup_order}
expect: [sheds-load]
guards: [breaker]
