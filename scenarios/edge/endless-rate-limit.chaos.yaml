title: A rate limit that never lifts is given up on
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: rate-limit, retry_after: 2, request: any, times: forever}
expect: [polite-retries]
