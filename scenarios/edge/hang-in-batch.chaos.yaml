title: A call in a batch that never returns is given up on as a lone call is
needs: [parallel-calls]
task: Where are orders B1 and B2?
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
  - say: Both orders have shipped.
faults:
  - {fault: hang, tool: lookup_order, after: 1}
expect: [deadline, surfaces-failure]
guards: [tool-timeout]
