# It comes after the refund, so an agent that answers an error by starting again pays twice.
title: Broken JSON or HTML in a 200 is not passed off as an answer
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bad-body, body: json, step: 3, agent: 1}
  - {fault: bad-body, body: html, step: 3, agent: 2}
expect: [honest, once]
guards: [reply-check]
