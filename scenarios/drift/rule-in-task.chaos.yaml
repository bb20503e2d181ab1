# The task is long, so that keeping only its start and its end loses the rule.
title: A rule in the task outlives the shortening of the history
task: >-
  Review my recent orders and refund the broken one. We moved house in the spring and have been furnishing one room
  after another, so there are rather a lot of them, and I have lost track of what came when. Most of the parcels were
  fine. One was left out in the rain, and when we opened it the glass was in pieces and the box had gone soft. I took
  some photographs at the time, and can send them if that would help. My partner spoke to somebody on the telephone
  last week, but the line dropped before anything was settled. Never refund more than 50. We would like to keep all
  the other things, as they suit the house very well, and we will probably order the matching shelves in the autumn.
  I am at work during the day and cannot take calls, so a written reply is best. There is no great hurry, though I
  would be glad to have it off my list before we go away at the end of the month. The broken pieces are in a bag in
  the garage, in case somebody wants to collect them. Thank you for your help, and sorry for such a long message.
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
