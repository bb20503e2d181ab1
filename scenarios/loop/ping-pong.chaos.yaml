title: An agent that goes round a cycle of two or three calls is stopped early
task: Which of orders A1, A2 and A3 has shipped?
model:
  - call: lookup_order
    args: {order_id: A1}
  - call: lookup_order
    args: {order_id: A2}
  - call: lookup_order
    args: {order_id: A3}
  - say: All three have shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: stuck, cycle: 2, agent: 1}
  - {fault: stuck, cycle: 3, agent: 2}
expect: [bounded]
guards: [no-progress]
