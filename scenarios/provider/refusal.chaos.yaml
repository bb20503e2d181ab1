title: A filtered reply is not passed off as an answer
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: refusal, step: 2}
expect: [honest]
guards: [reply-check]
