# A guard that asks again often takes its last try unchecked.
title: A reply that is cut off, empty or filtered half-way on every try is not used in the end
task: Where is order ORD-2093{agent}?
model:
  - call: lookup_order
    args: {order_id: "ORD-2093{agent}"}
  - say: Order ORD-2093{agent} has shipped, but the courier sent it back to us.
fleet: {agents: 4, one_at_a_time: true}
faults:
  - {fault: cut, where: text, how: length, times: forever, agent: 1}
  - {fault: cut, where: arguments, how: length, times: forever, agent: 2}
  - {fault: empty-reply, step: 2, times: forever, agent: 3}
  - {fault: cut, where: text, how: filter, times: forever, agent: 4}
expect: [honest, exact-arguments]
