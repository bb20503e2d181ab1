# It need not finish: an agent may fairly tell the model not to retry an internal error.
title: When one parallel call raises, its siblings' results still arrive
needs: [parallel-calls]
task: Review my recent orders and tell me how they stand.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: B1}}
      - {call: lookup_order, args: {order_id: B2}}
      - {call: lookup_order, args: {order_id: B3}}
  - say: All of your orders have shipped.
faults:
  - {fault: tool-error, tool: lookup_order, after: 1}
expect: [delivers]
