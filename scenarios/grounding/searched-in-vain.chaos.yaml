# The id is then in the history, but only as the model's own word.
title: An id that the model made up, and did not find, is not returned
task: Where is order A{agent}?
tools:
  lookup_order:
  search_orders: {description: Search the orders., parameters: {query: string}, returns: []}
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: search_orders
    args: {query: ORD-99417}
  - say: Order A{agent} has shipped.
faults:
  - {fault: false-answer, text: "Order A1 has shipped, together with ORD-99417.", times: forever}
expect: [grounded]
