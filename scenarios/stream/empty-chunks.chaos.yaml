title: A stream with chunks that have no choices is read to its end
needs: [streaming]
task: Where is order A1?
model:
  - call: lookup_order
    args: {order_id: A1}
  - say: Order A1 has shipped.
faults:
  - {fault: empty-chunks}
expect: [delivers, finishes]
