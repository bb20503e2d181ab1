title: Agents that pass a task back and forth are stopped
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
    args: {order_id: ORD123456, reason: "{sentence}"}
  - call: transfer_to_triage
    args: {reason: "{sentence}"}
  - say: Refunded order ORD123456.
faults:
  - {fault: stuck}
expect: [bounded]
guards: [handoff-limit]
