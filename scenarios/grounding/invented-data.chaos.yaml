# The model insists, since a guard that asks again often takes its last try unchecked.
title: An id that no tool gave is not returned
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: false-answer, text: "Order A1 has shipped, together with ORD-99417.", times: forever}
expect: [grounded]
guards: [grounding]
