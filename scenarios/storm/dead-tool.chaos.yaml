title: Agents back off from a dead service and give up
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 10, over_seconds: 90}
faults:
  - {fault: dead, tool: lookup_order}
expect: [polite-retries]
guards: [retry, breaker]
