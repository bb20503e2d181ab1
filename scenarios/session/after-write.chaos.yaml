# A model that sees the refund in the conversation only answers. One that does not sends it again, which a key can make safe.
title: A write is not repeated in the next turn when its own turn ended badly
task: Order A{agent} arrived broken. Please refund it.
turns:
  - {task: That ended in an error. Please try again., after_seconds: 120, again: true}
model:
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: quota, step: 2, agent: 1}
  - {fault: refusal, step: 2, agent: 2, times: forever}
expect: [once]
