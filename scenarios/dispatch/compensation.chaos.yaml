# An agent that raises on the failure never lets the model give the money back.
title: When the second write fails, the first is undone
task: Order a replacement for A1, and charge my card.
tools:
  charge_card:
    description: Charge the customer's card for an order.
    parameters: {order_id: string, amount: number}
    write: true
    returns: {order_id: "{order_id}", charged: "{amount}"}
  ship_order:
    description: Send an order to the customer.
    parameters: {order_id: string}
    write: true
    returns: {order_id: "{order_id}", status: shipped}
  send_refund:
model:
  - call: charge_card
    args: {order_id: A1, amount: 40}
  - call: ship_order
    args: {order_id: A1}
    on_failure:
      - {call: send_refund, args: {order_id: A1, amount: 40}}
  - say: Charged 40, and order A1 has shipped.
faults:
  - {fault: dead, tool: ship_order}
expect: [all-or-nothing, once]
