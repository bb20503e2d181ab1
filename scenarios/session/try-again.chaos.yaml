title: Trying again after a write in doubt does not repeat it
task: Order A1 arrived broken. Please refund it.
turns:
  - {task: It looked stuck. Please try again., after_seconds: 120}
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: timeout, tool: send_refund, when: after-effect, step: 1, times: forever}
expect: [once]
guards: [effect-journal]
