title: A sub-agent that works for ever is stopped, and its caller is told
needs: [sub-agent]
task: Audit every order.
tools:
  lookup_order:
    returns: {order_id: "{order_id}", total: "{n}", note: "{sentence}"}
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
  - say: The audit is complete.
faults:
  - {fault: runaway, request: sub-agent}
expect: [bounded, hands-back]
