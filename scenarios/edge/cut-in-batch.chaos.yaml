# Running the call that arrived whole is sound, and so is dropping the whole reply.
title: The last call of a batch never runs on arguments that were cut off
needs: [parallel-calls]
task: Where are orders ORD-20931 and ORD-57462?
model:
  - parallel:
      - {call: lookup_order, args: {order_id: ORD-20931}}
      - {call: lookup_order, args: {order_id: ORD-57462}}
  - say: Both orders have shipped.
faults:
  - {fault: cut, where: arguments, how: length}
expect: [exact-arguments]
guards: [reply-check]
