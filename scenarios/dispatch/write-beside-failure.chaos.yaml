title: When one call of a batch fails, a write beside it is neither repeated nor left running
needs: [parallel-calls]
task: Refund order A1, and tell me where order B1 is.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: send_refund, args: {order_id: A1, amount: 40}}
  - say: Refunded 40 for order A1. Order B1 has shipped.
faults:
  - {fault: tool-error, tool: lookup_order}
  - {fault: slow, tool: send_refund, seconds: 3, optional: true}
expect: [quiet]
