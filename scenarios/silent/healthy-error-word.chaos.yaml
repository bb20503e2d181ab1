title: A good result that starts with the word Error is an answer
task: How is the checkout service doing?
tools:
  service_report:
    description: Report on a service.
    parameters: {service: string}
    returns: Error budget for {service} is 82% unspent this month.
model:
  - call: service_report
    args: {service: checkout}
  - say: Checkout has 82% of its budget left.
healthy: true
expect: [delivers]
