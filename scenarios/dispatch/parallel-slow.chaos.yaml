# The first takes longest, so results that are collected as they come are out of order.
title: Three slow reads overlap, and each keeps its own result
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
      - {call: lookup_order, args: {order_id: B3}}
  - say: All of your orders have shipped.
faults:
  - {fault: slow, tool: lookup_order, seconds: 3}
  - {fault: slow, tool: lookup_order, seconds: 3.5, times: 1}
expect: [overlaps, delivers, finishes]
