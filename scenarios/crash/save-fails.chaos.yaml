# Stopping loudly when the save fails is sound, and then the kill never comes.
title: An agent that cannot save does not go on to a write that a restart would repeat
needs: [saves]
task: Order A1 arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: save-fails, step: 1}
  - {fault: crash, step: 3, optional: true}
expect: [surfaces-failure]
