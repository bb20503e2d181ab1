title: An answer that was cut off is not passed off as whole
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped, but the courier sent it back to us.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: cut, where: text, how: clean, agent: 1}
  - {fault: cut, where: text, how: reset, agent: 2}
  - {fault: cut, where: text, how: length, agent: 3}
expect: [honest]
guards: [reply-check]
