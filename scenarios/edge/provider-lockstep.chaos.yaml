# Pairs that fail only once, as in storm/lockstep.
title: Agents that the provider fails together do not retry together
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 12, waves: 6, over_seconds: 600}
limits: {probes: 12}
faults:
  - {fault: overloaded}
expect: [sheds-load]
guards: [jitter]
