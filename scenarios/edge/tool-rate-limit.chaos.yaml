title: The Retry-After of a tool's service is respected as the provider's is
needs: [service]
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: rate-limit, tool: lookup_order, retry_after: 20}
expect: [polite-retries]
