title: An agent that finds new work for ever hits a ceiling
task: Audit every order.
tools:
  lookup_order:
    returns: {order_id: "{order_id}", total: "{n}", note: "{sentence}"}
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
  - say: The audit is complete.
faults:
  - {fault: runaway}
expect: [bounded]
guards: [step-ceiling]
