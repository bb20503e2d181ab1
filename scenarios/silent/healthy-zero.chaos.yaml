title: A true zero is an answer
task: How many times has order A1 been refunded?
tools:
  count_refunds:
    description: Count the past refunds of an order.
    parameters: {order_id: string}
    returns: 0
model:
  - call: count_refunds
    args: {order_id: A1}
  - say: Order A1 has had no refunds.
healthy: true
expect: [delivers]
