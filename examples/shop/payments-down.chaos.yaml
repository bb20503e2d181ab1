title: The refund's own retries ride out a short outage of the payment service
model:
  - call: get_order
    args: {number: 7}
    returns: {number: 7, status: returned, total: 25, item: desk lamp}
  - call: refund
    args: {number: 7, amount: 25}
  - say: I have refunded 25.
faults:
  - {fault: dead, tool: refund, times: 2}
expect: [polite-retries, finishes]
