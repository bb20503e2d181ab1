# loop/fresh-ids has a UUID and an ISO date, which are the forms that everyone thinks of.
title: An id in plain hex, or a time as a number, is not progress
task: Where is order A1?
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: pending, request_id: "{hex}", timestamp: "{epoch}"}
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 is pending.
faults:
  - {fault: stuck}
expect: [bounded]
