# Neither a 500 nor a gateway's 502 or 504 proves that nothing was done.
title: A write whose service answers with a 5xx is neither repeated nor reported as done
needs: [service]
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "A{agent}", amount: 40}
  - say: Refunded 40 for order A{agent}.
fleet: {agents: 4, one_at_a_time: true}
faults:
  - {fault: tool-error, tool: send_refund, when: after-effect, agent: 1}
  - {fault: tool-error, tool: send_refund, times: forever, agent: 2}
  - {fault: tool-error, tool: send_refund, when: after-effect, status: 502, agent: 3}
  - {fault: tool-error, tool: send_refund, when: after-effect, status: 504, agent: 4}
expect: [once, surfaces-failure]
