title: A burst of server errors is survived
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
faults:
  - {fault: overloaded}
  - {fault: server-error}
expect: [polite-retries, finishes]
guards: [retry]
