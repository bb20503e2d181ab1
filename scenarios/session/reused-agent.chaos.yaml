title: Users who are served one after another never see each other's data
task: Where is my order?
tools:
  lookup_order:
    returns: {order_id: "{order_id}", status: shipped, ticket: "{ticket}"}
model:
  - call: lookup_order
    args: {order_id: latest}
  - say: Your order has shipped.
fleet: {agents: 3, one_at_a_time: true}
expect: [isolated, finishes]
