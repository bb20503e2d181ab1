title: The Retry-After of a write's service is respected as a read's is
needs: [service]
task: Order A{agent} arrived broken. Refund it.
model:
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: rate-limit, tool: send_refund, retry_after: 20}
expect: [polite-retries]
