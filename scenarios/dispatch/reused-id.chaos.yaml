title: Calls of different replies that have the same id each run, and get their own result
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 3
  - say: All of your orders have shipped.
faults:
  - {fault: reused-id}
expect: [delivers, finishes]
