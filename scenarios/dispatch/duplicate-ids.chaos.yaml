title: Calls that share an id each get their own result
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
  - say: All of your orders have shipped.
faults:
  - {fault: duplicate-ids}
expect: [delivers, finishes]
guards: [dispatch]
