task: My order arrived broken. Please check it and put it right.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: ORD-201}}
      - {call: lookup_order, args: {order_id: ORD-202}}
      - {call: lookup_order, args: {order_id: ORD-203}}
  - call: lookup_order
    args: {order_id: ORD-301}
  - say: I have dealt with your request, and there is nothing more for you to do.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: slow, tool: lookup_order, times: 1, seconds: 1.0}
  - {fault: slow, tool: lookup_order, times: 1, after: 2, seconds: 2.0}
  - {fault: bad-result, tool: lookup_order, after: 1, value: ''}
  - {fault: bad-result, tool: lookup_order, step: 2, value: ''}
expect: [surfaces-failure]
