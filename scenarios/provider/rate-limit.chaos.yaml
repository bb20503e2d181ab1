title: A growing Retry-After is respected, and the run finishes
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: rate-limit, retry_after: 10, growth: 2, times: 2}
expect: [polite-retries, finishes]
guards: [retry]
