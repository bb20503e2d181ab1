title: When the second write fails, the first is not repeated
task: Orders A1 and A2 arrived broken. Please refund both.
model:
  - call: send_refund
    args: {order_id: "A{n}", amount: 40}
    times: 2
  - say: Both orders are refunded.
faults:
  - {fault: dead, tool: send_refund, step: 2, times: 1}
expect: [once, surfaces-failure]
