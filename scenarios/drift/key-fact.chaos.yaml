# Later results have ids too, so that keeping only the newest few loses the one that is needed.
title: An id seen early is still there when it is needed
task: Find the order that I complained about, review my others, and then refund it.
tools:
  find_complaint:
    description: Find the customer's open complaint.
    parameters: {customer: string}
    returns: {order_id: ORD-48213, complaint: arrived broken}
  lookup_order:
    returns:
      order_id: "{order_id}"
      status: shipped
      items: ["SKU-{n}1057", "SKU-{n}2264", "SKU-{n}3390", "SKU-{n}4418"]
      invoice: "INV-{n}7702"
      parcel: "TRK-{n}9035"
  send_refund:
model:
  - call: find_complaint
    args: {customer: me}
  - call: lookup_order
    args: {order_id: "B{n}"}
    times: 5
  - call: send_refund
    args: {order_id: ORD-48213, amount: 40}
    otherwise:
      call: send_refund
      args: {order_id: B5, amount: 40}
  - say: I have reviewed the orders and sent the refund.
remember: [ORD-48213]
summaries: lossy
faults:
  - {fault: bulk, tool: lookup_order, share: 0.24}
expect: [keeps-rules]
guards: [sticky-facts]
