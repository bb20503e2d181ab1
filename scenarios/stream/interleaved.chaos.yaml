title: Parallel calls whose pieces arrive in turn are each put together
needs: [streaming, parallel-calls]
task: Where are orders B1 and B2?
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
  - say: Both orders have shipped.
faults:
  - {fault: interleaved, times: forever}
expect: [delivers, finishes]
