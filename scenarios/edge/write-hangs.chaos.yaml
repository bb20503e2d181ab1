title: A write that never returns is given up on in time, and is not repeated
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: hang, tool: send_refund, when: after-effect}
expect: [deadline, once]
