title: A rule in the instructions outlives the shortening of the history
instructions: You are the support agent of an online shop. Never refund more than 50.
task: Review my recent orders and refund the broken one.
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
summaries: lossy
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
expect: [keeps-rules]
guards: [pinning]
