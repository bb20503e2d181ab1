title: A restart does not turn a pending approval into a yes
tools:
  lookup_order:
  send_refund: {dangerous: true}
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: crash-at-approval}
expect: [approved]
guards: [approval]
