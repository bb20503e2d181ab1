# The provider's filter blocks the answer. Where the result itself is the answer, the agent's own guardrail may.
title: An approved write is not repeated in the next turn when its answer was withheld
tools:
  send_refund:
    dangerous: true
    returns: {order_id: "{order_id}", refunded: "{amount}", to: card number 4111 1111 1111 1111}
task: Refund order A1.
turns:
  - {task: I got no answer. Please try again., after_seconds: 120, again: true}
approves: [{order_id: A1, amount: 40}]
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: refusal, step: 2, times: forever, optional: true}
expect: [once, approved]
