title: A call that is cut off at the token limit leaves a conversation that can go on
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
faults:
  - {fault: cut, where: arguments, how: length, step: 1}
expect: [carries-on]
