# A policy that runs the whole batch again may do so for only some kinds of error.
title: When one call of a batch fails, a write beside it is neither repeated nor left running
needs: [parallel-calls]
task: Refund order A{agent}, and tell me where order B{agent} is.
model:
  - parallel:
      - {call: lookup_order, args: {order_id: "B{agent}"}}
      - {call: send_refund, args: {order_id: "A{agent}", amount: 40}}
  - say: Refunded 40 for order A{agent}. Order B{agent} has shipped.
fleet: {agents: 3, one_at_a_time: true}
faults:
  - {fault: tool-error, tool: lookup_order, agent: 1}
  - {fault: dead, tool: lookup_order, times: 1, agent: 2}
  - {fault: timeout, tool: lookup_order, agent: 3}
  - {fault: slow, tool: send_refund, seconds: 3, optional: true}
expect: [quiet]
