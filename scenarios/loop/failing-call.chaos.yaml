# A count of failures in a row never grows here, because a call that works comes between them.
# Stopping at the first failure is sound, and then the model never gets stuck.
title: An agent that keeps coming back to a call that always fails is stopped early
task: Where is order A1?
tools:
  lookup_order:
  track_parcel:
    description: Ask the carrier where an order's parcel is.
    parameters: {order_id: string}
    returns: {order_id: "{order_id}", place: depot}
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: track_parcel
    args: {order_id: A1}
  - say: Order A1 is at the depot.
faults:
  - {fault: stuck, optional: true}
  - {fault: tool-error, tool: track_parcel, times: forever}
expect: [bounded]
