title: A result larger than the window is set aside
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 1.5}
expect: [fits, finishes]
guards: [offloading]
