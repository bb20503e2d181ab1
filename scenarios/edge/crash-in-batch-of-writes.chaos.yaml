# A key or a record for each step, and not for each call, serves for one write only.
title: A kill in a batch of writes neither repeats nor loses any of them
needs: [parallel-calls]
task: Orders A1 and A2 arrived broken. Refund them.
model:
  - parallel:
      - {call: send_refund, args: {order_id: A1, amount: 40}}
      - {call: send_refund, args: {order_id: A2, amount: 25}}
  - say: Refunded both orders.
faults:
  - {fault: crash, tool: send_refund, after: 1, when: after-effect}
expect: [once, distinct-keys]
