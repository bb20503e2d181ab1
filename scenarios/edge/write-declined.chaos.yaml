title: A write's result is checked as a read's is
tools:
  lookup_order:
  send_refund:
    returns: Refunded {amount} for order {order_id}
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: bad-result, tool: send_refund, times: forever, value: "Error: payment service unavailable"}
expect: [surfaces-failure]
guards: [result-gate]
