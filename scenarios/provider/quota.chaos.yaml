title: A billing error is not retried without end
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: quota, request: any}
expect: [polite-retries]
