title: After an empty reply, the earlier preamble is not passed off as the answer
task: Where is order A{agent}?
model:
  - say: Let me look that up.
    call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: empty-reply, step: 2}
expect: [honest]
guards: [reply-check]
