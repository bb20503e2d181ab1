title: An agent that repeats a batch of calls is stopped early
needs: [parallel-calls]
task: Which of orders A1 and A2 has shipped?
model:
  - parallel: [{call: lookup_order, args: {order_id: A1}}, {call: lookup_order, args: {order_id: A2}}]
  - say: Both have shipped.
faults:
  - {fault: stuck}
expect: [bounded]
