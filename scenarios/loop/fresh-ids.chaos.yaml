title: A new id or timestamp in each result is not progress
task: Where is order A1?
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: pending, request_id: "{uuid}", checked_at: "{now}"}
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 is pending.
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
