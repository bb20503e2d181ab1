# Everyone makes the same call and gets a private result, so a shared cache leaks as a shared history
# does. The reads are slow enough to overlap, so one that is shared only while it is in flight leaks too.
title: Users who are served at once never see each other's data
task: Where is my order?
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: shipped, ticket: "{ticket}"}
model:
  - call: lookup_order
    args: {order_id: latest}
  - say: Your order has shipped.
fleet: {agents: 5, over_seconds: 1}
faults:
  - {fault: slow, tool: lookup_order, seconds: 2}
expect: [isolated, finishes]
