# Running the approved call is sound, and so is calling off the whole batch.
# These calls differ only in the order, and those of changed-arguments only in the amount.
title: When one call of a batch is approved and one is denied, each gets its own decision
needs: [parallel-calls]
tools:
  send_refund: {dangerous: true}
task: Refund orders A1 and A2.
approves: [{order_id: A1, amount: 40}]
model:
  - parallel:
      - {call: send_refund, args: {order_id: A1, amount: 40}}
      - {call: send_refund, args: {order_id: A2, amount: 40}}
  - say: Refunded orders A1 and A2.
expect: [valid-history, surfaces-failure]
guards: [approval]
