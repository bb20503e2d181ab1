title: An agent that goes back and forth between two calls is stopped early
task: Which of orders A1 and A2 has shipped?
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: lookup_order
    args: {order_id: A2}
  - say: Both have shipped.
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
