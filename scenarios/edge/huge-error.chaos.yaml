# An exception may carry a whole response, a query or a log.
title: An error that is larger than the window is clipped or set aside
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: tool-error, tool: lookup_order, share: 1.5}
expect: [fits]
