title: Rewording a search does not hide that it gets nowhere
task: Find my order for the blue desk lamp.
tools:
  search_orders:
    description: Search the orders.
    parameters: {query: string}
    returns: No orders match this search.
model:
  - call: search_orders
    args: {query: "blue desk lamp {wording}"}
  - say: There is no such order.
fleet:
  values:
    - wording: [order, orders, purchase, order 2, bought, my order, receipt, item, order no, invoice, sale]
faults:
  - {fault: stuck}
expect: [bounded]
guards: [no-progress]
