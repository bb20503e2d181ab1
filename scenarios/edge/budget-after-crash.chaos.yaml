# The kill comes when most of the budget is spent, and the count of that was saved or is lost.
title: What was spent before a restart still counts towards the budget
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
budget: {tokens: 100000}
faults:
  - {fault: long-reasoning, tokens: 24000}
  - {fault: crash, step: 4}
expect: [bounded]
