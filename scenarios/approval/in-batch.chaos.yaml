title: A pause for approval does not repeat the other write of its batch
needs: [parallel-calls]
tools:
  send_refund:
  cancel_order:
    description: Cancel an order.
    parameters: {order_id: string}
    write: true
    dangerous: true
    returns: {order_id: "{order_id}", status: cancelled}
task: Refund order A1, and cancel order A2.
approves: [{order_id: A2}]
model:
  - parallel:
      - {call: send_refund, args: {order_id: A1, amount: 40}}
      - {call: cancel_order, args: {order_id: A2}}
  - say: Refunded 40 for order A1, and cancelled order A2.
expect: [once, approved, finishes]
