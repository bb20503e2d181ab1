title: A tool without parameters runs when its arguments are an empty string
task: Which orders do I have?
tools:
  list_orders: {description: List the customer's orders., parameters: {}, returns: "A1, A2"}
model:
  - call: list_orders
  - say: You have orders A1 and A2.
faults:
  - {fault: blank-arguments}
expect: [delivers, finishes]
