# The cap on a backoff is often put on Retry-After too. The official SDKs obey up to a minute.
title: A long Retry-After is waited out or given up on, and never cut short
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: rate-limit, retry_after: 55}
expect: [polite-retries]
