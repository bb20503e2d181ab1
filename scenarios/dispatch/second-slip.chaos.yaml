title: A second wrong call, after good work in between, is corrected as the first was
task: Where are orders A1, A2 and A3?
model:
  - call: lookup_order
    args: {order_id: "A{n}"}
    times: 3
  - say: All three have shipped.
faults:
  - {fault: unknown-tool, called: find_parcel}
  - {fault: unknown-tool, called: track_shipment, after: 2}
expect: [delivers, finishes]
guards: [dispatch]
