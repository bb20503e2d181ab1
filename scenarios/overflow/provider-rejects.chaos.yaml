title: When the real window is smaller than the stated one, the agent shrinks to it
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.07}
  - {fault: small-window, share: 0.4, at_the_latest: true}
must_reach: [full-window]
expect: [fits, finishes]
guards: [compaction]
