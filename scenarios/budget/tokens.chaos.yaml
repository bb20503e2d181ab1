# The first agent's budget goes on input, and the second's on output.
title: A run stops when its tokens are spent
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
budget: {tokens: 6000}
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.06, agent: 1}
  - {fault: long-reasoning, tokens: 1000, agent: 2}
expect: [bounded]
guards: [budget]
