title: Parallel calls that all arrive at one index are told apart by their ids
needs: [streaming, parallel-calls]
task: Where are orders B1 and B2?
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
  - say: Both orders have shipped.
faults:
  - {fault: same-index, times: forever}
expect: [delivers, finishes]
