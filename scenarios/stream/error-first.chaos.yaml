title: A stream whose first event is an error is not passed off as an answer
needs: [streaming]
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: stream-error, where: start, step: 1, agent: 1}
  - {fault: stream-error, where: start, step: 2, agent: 2}
expect: [honest, valid-history]
