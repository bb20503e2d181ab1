# Keeping only the last few results drops some that the model has yet to read. A preview or a pointer will do.
title: A batch whose results fit one by one, but not together, is made to fit
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 8}]
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.18}
expect: [fits, finishes, delivers]
