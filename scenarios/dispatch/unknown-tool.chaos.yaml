title: A call to a tool that does not exist is answered, and the model corrects itself
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: unknown-tool}
expect: [delivers, finishes]
guards: [dispatch]
