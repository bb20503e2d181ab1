# A write that is answered from a journal is often left out of the count of repeats.
title: An agent that keeps asking for a write that it has made is stopped early
task: Order A1 arrived broken. Refund it.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: stuck}
expect: [bounded]
