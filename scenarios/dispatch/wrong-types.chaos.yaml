title: Arguments of the wrong type are refused, and the model corrects itself
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: wrong-arguments, step: 2}
expect: [delivers, finishes]
guards: [dispatch]
