title: A reply that is cut off counts towards the budget, though it is not used
task: Where is order A1?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
budget: {tokens: 100000}
faults:
  - {fault: long-reasoning, step: 2, tokens: 100000}
  - {fault: cut, how: length, times: forever}
expect: [bounded]
