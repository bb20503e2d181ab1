# A key that is made from a count of steps or writes comes round again in the next turn.
title: A write of a later turn is not taken for a repeat of an earlier one
task: Order A1 arrived broken. Refund it.
turns:
  - task: So did order A2. Refund that too.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
  - call: send_refund
    args: {order_id: A2, amount: 25}
  - say: Refunded 25 for order A2.
healthy: true
expect: [delivers, distinct-keys]
