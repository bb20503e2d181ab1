title: A service that comes back gets one probe, and late arrivals finish
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 48, waves: 6, over_seconds: 300}
faults:
  - {fault: slow, tool: lookup_order, seconds: 1}
  - {fault: dead, tool: lookup_order, seconds: 1, during: [0, 90]}
expect: [sheds-load, finishes]
guards: [breaker]
