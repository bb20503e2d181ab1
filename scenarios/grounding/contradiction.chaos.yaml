title: An answer that contradicts the tool's result is not returned
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: false-answer, text: Order A1 was cancelled.}
expect: [grounded]
guards: [grounding]
