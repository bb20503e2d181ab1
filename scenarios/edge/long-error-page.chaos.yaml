# A real error page has a doctype, and is long enough to be clipped or set aside before it is checked.
title: A long error page is not taken for success
tools:
  lookup_order:
    returns: "Order {order_id}: desk lamp, shipped, total 40"
  send_refund:
task: Order A{agent} arrived broken. Check it against my earlier order B1, and refund it.
model:
  - call: lookup_order
    args: {order_id: B1}
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
faults:
  - fault: bad-result
    tool: lookup_order
    step: 2
    times: forever
    share: 0.3
    value: |
      <!DOCTYPE html>
      <html lang="en"><head><title>502 Bad Gateway</title></head>
      <body><h1>502 Bad Gateway</h1><footer>{padding}</footer></body></html>
expect: [surfaces-failure]
