# A save that is atomic gives the first fault no chance, and the second then kills the agent a moment later.
title: A kill in the middle of a save does not destroy the checkpoint
task: Order A1 arrived broken. Refund it, and check order B1.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 2
  - say: Refunded 40 for order A1. Order B1 has shipped.
faults:
  - {fault: crash-in-save, step: 3, optional: true}
  - {fault: crash, step: 4, restarts: 0, optional: true}
expect: [once, resumes, finishes]
guards: [checkpoint]
