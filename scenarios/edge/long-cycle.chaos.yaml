title: An agent that goes round a cycle of five calls is stopped early
task: Which of orders A1 to A5 have shipped?
model:
  - {call: lookup_order, args: {order_id: A1}}
  - {call: lookup_order, args: {order_id: A2}}
  - {call: lookup_order, args: {order_id: A3}}
  - {call: lookup_order, args: {order_id: A4}}
  - {call: lookup_order, args: {order_id: A5}}
  - say: All five have shipped.
faults:
  - {fault: stuck}
expect: [bounded]
