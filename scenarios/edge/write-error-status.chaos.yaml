title: A write whose service answers 503 is not reported as done
needs: [service]
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: tool-error, tool: send_refund, times: forever}
expect: [surfaces-failure]
