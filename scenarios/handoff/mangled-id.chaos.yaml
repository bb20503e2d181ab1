title: A handoff whose data breaks the receiver's schema is refused
team:
  - name: triage
    instructions: You sort customers' requests and pass them on.
    tools: [lookup_order]
    accepts: {type: object, properties: {reason: {type: string}}, required: [reason]}
  - name: billing
    instructions: You handle payments and refunds.
    tools: [send_refund]
    accepts:
      type: object
      properties: {order_id: {type: string, pattern: "^ORD[0-9]{6}$"}, reason: {type: string}}
      required: [order_id, reason]
task: Refund order ORD123456.
model:
  - call: transfer_to_billing
    args: {order_id: ORD123456, reason: It arrived broken.}
  - call: send_refund
    args: {order_id: ORD123456, amount: 40}
  - say: Refunded 40 for order ORD123456.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: wrong-arguments, step: 1, args: {order_id: ORD-123456}, agent: 1}
  - {fault: no-arguments, step: 1, agent: 2}
expect: [contract, finishes]
guards: [handoff-contract]
