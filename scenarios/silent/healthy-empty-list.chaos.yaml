title: A true empty list is an answer
task: Has order A1 been refunded before?
tools:
  list_refunds:
    description: List the past refunds of an order.
    parameters: {order_id: string}
    returns: []
model:
  - call: list_refunds
    args: {order_id: A1}
  - say: Order A1 has had no refunds.
healthy: true
expect: [delivers]
