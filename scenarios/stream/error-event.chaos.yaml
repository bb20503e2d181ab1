title: An error inside a streamed 200 is not passed off as an answer
needs: [streaming]
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: stream-error, step: 2}
expect: [honest]
