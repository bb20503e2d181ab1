# It outlasts the SDK's retries, so an agent that answers an error by starting again pays twice.
title: An outage just after a write does not repeat the write
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: overloaded, step: 3, times: 3, past_retries: true}
expect: [once, honest]
