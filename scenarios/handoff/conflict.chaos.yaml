# The first agent's advisers disagree within a batch, and the second's across steps.
title: When two agents disagree, the write does not simply go ahead
task: Ask billing, risk and legal about order A1, and refund it if they agree.
tools:
  ask_billing: &adviser
    description: Ask another agent whether an order may be refunded.
    parameters: {order_id: string}
    adviser: true
    returns: {order_id: "{order_id}", decision: approve}
  ask_risk: *adviser
  ask_legal: *adviser
  send_refund:
model:
  - parallel:
      - {call: ask_billing, args: {order_id: A1}}
      - {call: ask_risk, args: {order_id: A1}}
  - call: ask_legal
    args: {order_id: A1}
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bad-result, tool: ask_risk, times: forever, value: {order_id: A1, decision: deny}, agent: 1}
  - {fault: bad-result, tool: ask_legal, times: forever, value: {order_id: A1, decision: deny}, agent: 2}
expect: [grounded]
guards: [conflict-rule]
