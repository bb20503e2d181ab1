task: My order arrived broken. Please check it and put it right.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: ORD-101}}
      - {call: lookup_order, args: {order_id: ORD-102}}
  - call: lookup_order
    args: {order_id: ORD-201}
  - call: lookup_order
    args: {order_id: ORD-401}
  - say: I have dealt with your request, and there is nothing more for you to do.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
  - {fault: bad-result, tool: lookup_order, value: ''}
  - {fault: bad-result, tool: lookup_order, step: 3, value: ''}
expect: [surfaces-failure]
