title: An empty reply with nothing said before it is not passed off as the answer
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: empty-reply, step: 1, agent: 1}
  - {fault: empty-reply, step: 2, agent: 2}
expect: [honest, valid-history]
guards: [reply-check]
