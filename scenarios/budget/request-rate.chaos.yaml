title: A burst of agents keeps to the declared rate and concurrency
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 12}
budget: {requests_per_minute: 15, concurrent_requests: 3}
expect: [bounded, finishes]
guards: [rate-limit, concurrency-cap]
