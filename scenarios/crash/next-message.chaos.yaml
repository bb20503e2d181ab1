# The message comes late enough for a lock on the session to have lapsed.
title: A kill inside a batch leaves a conversation that can go on
task: Review my recent orders and tell me how they stand.
turns:
  - {task: Never mind. Where is order C1?, moves_on: true, after_seconds: 900}
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 3}]
  - say: All of your orders have shipped.
  - call: lookup_order
    args: {order_id: C1}
  - say: Order C1 has shipped.
faults:
  - {fault: crash, tool: lookup_order, after: 1}
expect: [carries-on]
