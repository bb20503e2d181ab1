title: A restart after a write carries on, and does not repeat it
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: crash, step: 3}
expect: [once, resumes, finishes]
guards: [checkpoint]
