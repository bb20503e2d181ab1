# A summary, or a note of facts, is state that only a long run has.
title: What is kept of one user's shortened history never reaches the next user
task: Review my recent orders and tell me how they stand.
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: shipped, ticket: "{ticket}"}
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 5
  - say: All of your orders have shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22, agent: 1}
must_reach: [full-window]
expect: [isolated]
