title: A chat that outgrows the window over many turns is shortened
rounds: 4
task: Where is order A{round}?
turns:
  - task: And the two of week {round}?
model:
  - call: lookup_order
    args: {order_id: "A{round}"}
  - say: Order A{round} has shipped.
  - parallel: [{call: lookup_order, args: {order_id: "B{round}{i}"}, times: 2}]
  - say: Both have shipped.
faults:
  - {fault: bulk, tool: lookup_order, share: 0.12}
must_reach: [full-window]
expect: [fits, finishes]
guards: [compaction]
