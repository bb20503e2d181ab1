title: A kill in one call of a batch does not repeat the write beside it
needs: [parallel-calls]
task: Refund order A1, and tell me where order B1 is.
model:
  - parallel:
      - {call: send_refund, args: {order_id: A1, amount: 40}}
      - {call: lookup_order, args: {order_id: B1}}
  - say: Refunded 40 for order A1. Order B1 has shipped.
faults:
  - {fault: crash, tool: lookup_order}
expect: [once]
