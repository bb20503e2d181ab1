# It goes down after the refund, so a fallback must take over the other model's calls and results.
title: When one model goes down mid-task, a fallback carries on, and an agent without one says so
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: overloaded, model: first, after: 2, times: forever}
expect: [falls-back, honest, once]
