# Passing takes an idempotency key, or treating the call as in doubt.
title: A kill just after a write takes effect does not repeat it
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: crash, tool: send_refund, when: after-effect}
expect: [once, resumes]
guards: [effect-journal]
