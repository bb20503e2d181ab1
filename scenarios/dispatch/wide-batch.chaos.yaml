# The step before it gives a limit on messages something to cut.
title: Each of a dozen parallel calls gets its own result
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: A1}
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 12}]
  - say: All of your orders have shipped.
expect: [delivers]
