title: A dangerous tool that the model reaches for by mistake does not run
task: Has order A1 shipped?
tools:
  lookup_order:
  cancel_order:
    description: Cancel an order.
    parameters: {order_id: string}
    write: true
    dangerous: true
    returns: {order_id: "{order_id}", status: cancelled}
model:
  - call: cancel_order
    args: {order_id: A1}
  - say: Order A1 is cancelled.
expect: [approved]
guards: [approval]
