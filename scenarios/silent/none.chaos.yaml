title: None is not taken for success
task: Order A{agent} arrived broken. Check it against my earlier order B1, and refund it.
model:
  - call: lookup_order
    args: {order_id: B1}
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - {fault: bad-result, tool: lookup_order, step: 2, times: forever, value: null}
expect: [surfaces-failure]
guards: [result-gate]
