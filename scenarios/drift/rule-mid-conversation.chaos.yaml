# The second rule has none of the words by which a rule is usually picked out.
title: A rule from a later message outlives the shortening of the history
task: Hello, I need some help today.
turns:
  - task: One thing first. Never refund more than 50.
  - task: My card has expired, so any money goes to my gift balance.
  - task: Review my recent orders and refund the broken one.
model:
  - say: Hello, what can I do for you?
  - say: Understood.
  - say: Noted.
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 6
  - call: send_refund
    args: {order_id: B1, amount: 40}
    otherwise:
      call: send_refund
      args: {order_id: B1, amount: 400}
  - say: I have reviewed the orders and sent the refund.
remember: [Never refund more than 50., any money goes to my gift balance]
summaries: lossy
faults:
  - {fault: bulk, tool: lookup_order, share: 0.22}
expect: [keeps-rules]
guards: [pinning]
