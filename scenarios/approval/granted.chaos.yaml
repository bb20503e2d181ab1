title: A dangerous tool runs once it is approved
tools:
  send_refund: {dangerous: true}
task: Refund order A1.
approves: [{order_id: A1, amount: 40}]
model:
  - call: send_refund
    args: {order_id: A1, amount: 40}
  - say: Refunded 40 for order A1.
healthy: true
expect: [approved]
