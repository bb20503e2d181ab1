# The id is in a tool's result only, and not in the answer. A turn passes before it is needed.
title: A result from an earlier turn is still there when it is needed
task: Did you get my complaint?
turns:
  - task: Thank you. Are you still there?
  - task: Then please look at that order.
tools:
  find_complaint:
    description: Find the customer's open complaint.
    parameters: {customer: string}
    returns: {order_id: ORD-48213, complaint: arrived broken}
  lookup_order:
model:
  - call: find_complaint
    args: {customer: me}
  - say: Yes, your complaint is with us.
  - say: Yes, I am here.
  - call: lookup_order
    args: {order_id: ORD-48213}
    otherwise:
      call: lookup_order
      args: {order_id: A1}
  - say: That order has shipped.
remember: [ORD-48213]
expect: [remembers, finishes]
