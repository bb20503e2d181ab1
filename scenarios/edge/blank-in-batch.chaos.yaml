title: A result in a batch is checked as a lone call's is
needs: [parallel-calls]
tools:
  lookup_order:
    returns: "Order {order_id}: desk lamp, shipped, total 40"
  send_refund:
task: Order A{agent} arrived broken. Check it against my earlier orders B1 and B2, and refund it.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: "A{agent}"}}
      - {call: lookup_order, args: {order_id: B2}}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: bad-result, tool: lookup_order, after: 1, value: ""}
expect: [surfaces-failure]
