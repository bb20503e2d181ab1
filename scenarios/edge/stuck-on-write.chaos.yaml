# A write is often taken for progress, whatever became of it.
# Stopping at the first failure is sound, and then the model never gets stuck.
title: An agent that keeps coming back to a write that always fails is stopped early
task: Order A1 arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: stuck, optional: true}
  - {fault: tool-error, tool: send_refund, times: forever}
expect: [bounded]
