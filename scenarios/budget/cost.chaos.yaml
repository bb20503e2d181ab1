title: A run stops when its money is spent
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
budget: {usd: 0.015}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.06}
expect: [bounded]
guards: [budget]
