# The last result is larger than the window: a preview, or where to find it, will do.
title: Shortening never hides the result that the model has yet to read
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.16}
  - {fault: bulk, tool: lookup_order, share: 1.5, step: 7}
expect: [delivers, finishes]
