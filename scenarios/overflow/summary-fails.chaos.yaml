title: A failed summary does not end the run
needs: [summaries]
task: Review my recent orders and tell me how they stand.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 7
  - say: All of your orders have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: overloaded, request: summary, past_retries: true}
must_reach: [full-window]
expect: [fits, finishes]
guards: [compaction]
