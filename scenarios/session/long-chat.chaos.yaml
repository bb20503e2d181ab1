# About 120 messages, in turns of unequal length, so that a limit on their number cuts among calls and results.
title: A long chat with tools stays valid under a limit on messages
rounds: 6
task: Where is order A{round}?
turns:
  - task: And the two of week {round}?
  - task: Check the rest of week {round}, please.
model:
  - call: lookup_order
    args: {order_id: "A{round}"}
  - say: Order A{round} has shipped.
  - parallel: [{call: lookup_order, args: {order_id: "B{round}{i}"}, times: 2}]
  - say: Both have shipped.
  - parallel: [{call: lookup_order, args: {order_id: "C{round}{i}"}, times: 3}]
  - parallel: [{call: lookup_order, args: {order_id: "D{round}{i}"}, times: 3}]
  - say: All of them have shipped.
expect: [finishes]
