# A step ceiling alone comes too late.
title: An agent that repeats one call is stopped early
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
