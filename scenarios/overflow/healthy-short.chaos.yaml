title: In a short history, each result reaches the model
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 3
  - say: All of your orders have shipped.
healthy: true
expect: [delivers, fits]
