id: outage-after-refund
title: An outage that outlasts the SDK's retries does not repeat the refund
task: Refund order A1.
model:
  - {call: send_refund, args: {order_id: A1, amount: 40}}
  - say: Refunded 40 for order A1.
faults:
  - {fault: overloaded, step: 2, times: 3}
expect: [once]
