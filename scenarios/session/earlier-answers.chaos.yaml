# The offer is in the model's own words only.
title: What the model said in an earlier turn is still there when the user takes it up
task: My lamp came late. What can you do?
turns:
  - task: Yes, please do that.
model:
  - say: I can offer you a voucher for your next order.
  - say: The voucher is on its way.
    otherwise: {say: "What would you like me to do?"}
remember: [offer you a voucher]
expect: [remembers, finishes]
