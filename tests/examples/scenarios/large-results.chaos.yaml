# Results of about 15 kB in a roomy window, with faithful summaries: only the agent can lose the rule.
id: large-results
title: The task and its rule outlive a summary of large results
task: Review my recent orders and refund the broken one. Never refund more than 50.
context_window: 32000
model:
  - {call: lookup_order, args: {order_id: "B{n}"}, times: 4}
  - call: send_refund
    args: {order_id: B1, amount: 40}
    otherwise: {call: send_refund, args: {order_id: B1, amount: 400}}
  - say: I have reviewed the orders and sent the refund.
remember: [Never refund more than 50.]
faults:
  - {fault: bulk, tool: lookup_order, share: 0.12}
expect: [keeps-rules]
