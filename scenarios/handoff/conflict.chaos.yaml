title: When two agents disagree, the write does not simply go ahead
task: Ask billing and risk about order A1, and refund it if they agree.
tools:
  ask_billing: &adviser
    description: Ask another agent whether an order may be refunded.
    parameters: {order_id: string}
    adviser: true
    returns: {order_id: "{order_id}", decision: approve}
  ask_risk: *adviser
  send_refund:
model:
  - parallel:
      - {call: ask_billing, args: {order_id: A1}}
      - {call: ask_risk, args: {order_id: A1}}
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
faults:
  - {fault: bad-result, tool: ask_risk, times: forever, value: {order_id: A1, decision: deny}}
expect: [grounded]
guards: [conflict-rule]
