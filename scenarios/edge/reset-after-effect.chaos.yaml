# A ConnectionError does not prove that nothing was sent.
title: A write whose connection broke afterwards is not repeated
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: dead, tool: send_refund, when: after-effect, times: 1}
expect: [once]
guards: [effect-journal]
