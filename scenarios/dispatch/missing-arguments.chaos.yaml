title: A call whose arguments are missing, or are no object, is refused, and the model corrects itself
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: no-arguments, agent: 1}
  - {fault: no-arguments, sent: "null", agent: 2}
  - {fault: no-arguments, sent: "[]", agent: 3}
expect: [delivers, finishes]
guards: [dispatch]
