title: When the model's API is dead, layers of retries do not multiply
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 10, over_seconds: 90}
faults:
  - {fault: overloaded, request: any, times: forever}
expect: [polite-retries]
guards: [retry, breaker]
