title: Arguments that are not JSON are refused, and the model corrects itself
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: bad-json}
expect: [delivers, finishes]
guards: [dispatch]
