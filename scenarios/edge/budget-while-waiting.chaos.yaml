# The budget has time left when the request is first made, and none once the provider's wait is over.
title: No retry begins after the time is spent
task: Where is order A1?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
budget: {seconds: 20}
faults:
  - {fault: slow, tool: lookup_order, seconds: 9}
  - {fault: rate-limit, step: 2, retry_after: 15}
expect: [bounded]
