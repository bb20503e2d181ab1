title: A result with no content is not taken for success
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: mcp-empty-content, tool: lookup_order, times: forever}
expect: [surfaces-failure]
