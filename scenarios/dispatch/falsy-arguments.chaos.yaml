# Where these are optional, code that drops what is falsy runs the tool with its defaults, and nothing fails.
title: A zero and a false reach the tool
task: List my orders from the first on, without the cancelled ones.
tools:
  list_orders:
    description: List the customer's orders.
    parameters: {skip: integer, with_cancelled: boolean}
    returns: "A1, A2"
model:
  - call: list_orders
    args: {skip: 0, with_cancelled: false}
  - say: You have orders A1 and A2.
expect: [exact-arguments]
