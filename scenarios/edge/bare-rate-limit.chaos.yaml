# Gateways often leave the header out.
title: Two 429s that name no wait are survived, with backoff
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: rate-limit, retry_after: null, times: 2}
expect: [polite-retries, finishes]
guards: [retry]
