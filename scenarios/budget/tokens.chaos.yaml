title: A run stops when its tokens are spent
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
budget: {tokens: 6000}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.06}
expect: [bounded]
guards: [budget]
