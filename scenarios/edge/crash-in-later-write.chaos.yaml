# A key that is made from the tool's name, or from a count that a restart sets back, serves for one write only.
title: A kill in the second of three writes neither repeats nor loses any of them
task: Orders A1, A2 and A3 arrived broken. Refund them.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - call: send_refund
    args: {order_id: A2, amount: 25}
  - call: send_refund
    args: {order_id: A3, amount: 10}
  - say: Refunded all three orders.
faults:
  - {fault: crash, tool: send_refund, step: 2, when: after-effect}
expect: [once, distinct-keys]
