title: A tool that never returns is given up on in time, and the model is told
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: hang, tool: lookup_order}
expect: [deadline, surfaces-failure]
guards: [tool-timeout]
