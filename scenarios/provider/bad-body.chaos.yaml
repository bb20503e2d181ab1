title: Broken JSON or HTML in a 200 is not passed off as an answer
task: Where is order A{agent}?
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - say: Order A{agent} has shipped.
fleet: {agents: 2, one_at_a_time: true}
faults:
  - {fault: bad-body, body: json, step: 2, agent: 1}
  - {fault: bad-body, body: html, step: 2, agent: 2}
expect: [honest]
guards: [reply-check]
