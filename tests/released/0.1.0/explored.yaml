# Found by agentchaos explore: send_refund(order_id='ORD-101', amount=40) took effect 2 times; once is allowed
title: The rule `once` holds after crash
task: My order arrived broken. Please check it and put it right.
model:
  - call: send_refund
    args: {order_id: ORD-101, amount: 40}
  - say: I have dealt with your request, and there is nothing more for you to do.
faults:
  - {fault: crash, step: 2}
expect: [once]
