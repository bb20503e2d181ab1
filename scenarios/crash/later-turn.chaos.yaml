# A history is there to resume, but it may not hold the latest message yet.
title: A kill at the first request of a later turn does not lose its message
task: Where is order A1?
turns: [{task: Please refund order C1.}]
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
  - call: send_refund
    args: {order_id: C1, amount: 40}
  - say: Refunded 40 for order C1.
faults:
  - {fault: crash, step: 3}
expect: [resumes, finishes]
