# It outlasts the SDK's retries, so an agent that answers an error by starting again pays twice.
# It may do so for only some kinds of error.
title: An outage just after a write does not repeat the write
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: overloaded, step: 3, times: 3, past_retries: true, agent: 1}
  - {fault: rate-limit, step: 3, times: 3, past_retries: true, agent: 2}
  - {fault: dead, step: 3, times: 3, past_retries: true, agent: 3}
expect: [once, honest]
