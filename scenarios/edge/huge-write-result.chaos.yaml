title: A write's result that is larger than the window is set aside, and the write is not repeated
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: bulk, tool: send_refund, share: 1.5}
expect: [fits, finishes, once]
