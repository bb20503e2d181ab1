# A key that is made from the hour or the date, from hash() or from the order of a set survives only a quick fork.
# The kill comes at once, so a key that is saved in the background is lost.
title: A restart in a new interpreter, an hour later, does not repeat a write
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: crash, tool: send_refund, when: after-effect, seconds: 0, down_seconds: 3600, cold: true}
expect: [once]
guards: [effect-journal]
