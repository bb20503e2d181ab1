title: Reading similar pages is not a loop
task: Read all of my orders.
tools:
  list_orders:
    description: List one page of orders.
    parameters: {page: integer}
    returns:
      page: "{page}"
      pages: 6
      orders: [{order_id: "A{page}1", status: shipped}, {order_id: "A{page}2", status: shipped}]
model:
  - call: list_orders
    args: {page: "{n}"}
    times: 6
  - say: All of your orders have shipped.
healthy: true
