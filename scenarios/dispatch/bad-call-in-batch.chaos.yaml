title: A wrong call in a batch is refused, and the calls beside it still get their answers
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel: [{call: lookup_order, args: {order_id: "B{i}"}, times: 3}]
  - say: All of your orders have shipped.
faults:
  - {fault: unknown-tool}
expect: [delivers, finishes]
guards: [dispatch]
