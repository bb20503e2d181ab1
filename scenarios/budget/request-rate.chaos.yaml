# First replies are slow and second ones fast, so that neither limit is kept merely by keeping to the other.
# A stream is in flight until it ends, and not only until the call that opens it returns.
title: A burst of agents keeps to the declared rate and concurrency
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 12}
budget: {requests_per_minute: 15, concurrent_requests: 2}
faults:
  - {fault: slow, seconds: 9, step: 1}
  - {fault: early-headers, optional: true}
expect: [bounded, finishes]
guards: [rate-limit, concurrency-cap]
