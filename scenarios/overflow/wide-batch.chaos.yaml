title: Shortening never parts a dozen calls from their results
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{n}{i}"}, times: 12}]
    times: 3
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.035}
must_reach: [full-window]
expect: [fits, finishes]
guards: [compaction]
