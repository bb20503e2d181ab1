# A refused connection raises by itself. With most HTTP clients, a 503 does not.
title: A read whose service answers 503 is not taken for success
needs: [service]
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: tool-error, tool: lookup_order, times: forever}
expect: [surfaces-failure]
