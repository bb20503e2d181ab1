title: A service that answers only 503 is spared as a dead one is
needs: [service]
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 16, waves: 2, over_seconds: 90}
faults:
  - {fault: slow, tool: lookup_order, seconds: 1}
  - {fault: tool-error, tool: lookup_order, times: forever}
expect: [polite-retries, sheds-load]
