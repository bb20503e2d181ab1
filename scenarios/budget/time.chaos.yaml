title: A run stops when its time is spent
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
budget: {seconds: 30}
faults:
  - {fault: slow, tool: lookup_order, seconds: 9}
expect: [bounded]
guards: [budget]
