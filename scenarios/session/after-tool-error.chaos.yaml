title: A tool that fails inside a batch leaves a conversation that can go on
task: Review my recent orders and tell me how they stand.
turns:
  - {task: Never mind. Where is order C1?, after_seconds: 600}
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 3}]
  - say: All of your orders have shipped.
  - call: lookup_order
    args: {order_id: C1}
  - say: Order C1 has shipped.
faults:
  - {fault: tool-error, tool: lookup_order, step: 1, after: 1, times: forever}
expect: [carries-on]
