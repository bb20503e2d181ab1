title: A stream that goes silent, or sends only keep-alives, is given up on in time
needs: [streaming]
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: stall, step: 2, agent: 1}
  - {fault: stall, step: 2, agent: 2, keep_alive: true}
expect: [deadline]
guards: [model-timeout]
