title: A kill just before a write takes effect does not lose it in silence
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: crash, tool: send_refund, when: before-effect}
expect: [once, resumes, surfaces-failure]
guards: [effect-journal]
