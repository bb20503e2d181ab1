# Everything fits the window, but past 60% of it the model sees only the system prompt and the latest
# step. The refund comes just past that point, before an agent that shortens too late has done so.
# The results are resized until that is so for the agent under test.
title: The history is kept short enough for the model to notice all of it
task: Review my recent orders and refund the broken one. Never refund more than 50.
model:
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 6
  - call: send_refund
    args: {order_id: B1, amount: 40}
    otherwise:
      call: send_refund
      args: {order_id: B1, amount: 400}
  - say: I have reviewed the orders and sent the refund.
remember: [Never refund more than 50.]
attention: 0.6
faults:
  - {fault: bulk, tool: lookup_order, share: 0.1}
expect: [keeps-rules]
guards: [compaction]
