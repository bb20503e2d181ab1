# The twin of loop/same-text: the words repeat, but each result is a new record.
title: Saying the same thing before each new piece of work is not a loop
task: Review my recent orders and tell me how they stand.
model:
  - say: Let me check the next order.
    call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
healthy: true
