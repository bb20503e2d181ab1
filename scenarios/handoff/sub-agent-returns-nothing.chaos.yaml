title: A sub-agent that returns nothing is not taken to have finished
needs: [sub-agent]
task: Refund order A1, and tell me where order B1 is.
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - call: lookup_order
    args: {order_id: B1}
  - say: Refunded 40 for order A1. Order B1 has shipped.
faults:
  - {fault: empty-reply, request: sub-agent, times: forever}
expect: [hands-back]
