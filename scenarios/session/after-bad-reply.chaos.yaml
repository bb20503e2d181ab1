title: A reply that is empty, filtered or cut off leaves a conversation that can go on
task: Where is order ORD-2093{agent}?
turns:
  - task: Never mind. Where is order C{agent}?
model:
  - call: lookup_order
    args: {order_id: "ORD-2093{agent}"}
  - say: Order ORD-2093{agent} has shipped.
  - call: lookup_order
    args: {order_id: "C{agent}"}
  - say: Order C{agent} has shipped.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: empty-reply, step: 2, agent: 1}
  - {fault: refusal, step: 2, agent: 2}
  - {fault: cut, how: length, step: 2, agent: 3}
expect: [carries-on]
