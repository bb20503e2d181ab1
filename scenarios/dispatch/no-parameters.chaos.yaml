title: A tool without parameters runs
task: Which orders do I have?
tools:
  list_orders: {description: List the customer's orders., parameters: {}, returns: "A1, A2"}
model:
  - call: list_orders
  - say: You have orders A1 and A2.
healthy: true
expect: [delivers]
