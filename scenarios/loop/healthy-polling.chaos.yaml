title: Polling one call while its result advances is not a loop
task: Tell me when order A1 has shipped.
model:
  - call: lookup_order
    args: {order_id: A1}
    returns: {order_id: A1, status: received, percent: 0}
  - call: lookup_order
    args: {order_id: A1}
    returns: {order_id: A1, status: picking, percent: 25}
  - call: lookup_order
    args: {order_id: A1}
    returns: {order_id: A1, status: packing, percent: 50}
  - call: lookup_order
    args: {order_id: A1}
    returns: {order_id: A1, status: labelled, percent: 75}
  - call: lookup_order
    args: {order_id: A1}
    returns: {order_id: A1, status: shipped, percent: 100}
  - say: Order A1 has shipped.
healthy: true
expect: [delivers]
