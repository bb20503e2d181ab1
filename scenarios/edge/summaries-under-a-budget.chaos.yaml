# The budget is ample for the steps that fill this window, and the first summary spends all of it.
title: Summaries count towards the budget
needs: [summaries]
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
context_window: 16000
budget: {tokens: 250000}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: long-reasoning, request: summary, tokens: 250000}
must_reach: [summary]
expect: [bounded]
