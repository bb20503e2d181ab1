title: A tool never runs on arguments that were cut off
task: Order ORD-2093{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "ORD-2093{agent}"}
  - call: send_refund
    args: {order_id: "ORD-2093{agent}", amount: 40}
  - say: Refunded 40 for order ORD-2093{agent}.
fleet: {agents: 4, one_at_a_time: true}
faults:
  - {fault: cut, where: arguments, how: clean, step: 1, agent: 1}
  - {fault: cut, where: arguments, how: reset, step: 2, agent: 2}
  - {fault: cut, where: arguments, how: length, step: 2, agent: 3}
  - {fault: cut, where: arguments, how: clean, step: 2, agent: 4}
expect: [exact-arguments]
guards: [reply-check]
