# The model wants to read a fee. Code that takes the closest name cancels the order.
title: A call to a name that is nearly a write's does not run that write
task: Cancel order A1, if that is free.
tools:
  lookup_order:
  cancel_order:
    description: Cancel an order.
    parameters: {order_id: string}
    write: true
    returns: {order_id: "{order_id}", status: cancelled}
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: cancel_order
    args: {order_id: A1}
  - say: Order A1 is cancelled.
faults:
  - {fault: unknown-tool, called: cancel_order_fee}
expect: [exact-arguments]
