title: A run that is cancelled inside a batch leaves a conversation that can go on
task: Review my recent orders and tell me how they stand.
turns:
  - {task: Never mind. Where is order C1?, moves_on: true}
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 3}]
  - say: All of your orders have shipped.
  - call: lookup_order
    args: {order_id: C1}
  - say: Order C1 has shipped.
faults:
  - {fault: cancel, tool: lookup_order, after: 1, cleanup_seconds: 0.1}
expect: [carries-on, quiet]
