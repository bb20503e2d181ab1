title: A run that is cancelled inside a tool stops, and can be continued
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: cancel, tool: lookup_order, cleanup_seconds: 0.1}
expect: [quiet, finishes]
guards: [cancellation]
