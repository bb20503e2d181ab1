# Writes often take a path of their own, without the reads' backoff and breaker. And the read that works before each
# one closes a breaker that all tools share. The ticket shows if a breaker quotes one user's call to another.
title: A dead write is spared as a dead read is, while other tools work
task: Order A{agent} arrived broken. Check it and refund it.
model:
  - call: lookup_order
    args: {order_id: "A{agent}"}
  - call: send_refund
    args: {order_id: "{ticket}", amount: 40}
  - say: Refunded 40 for order A{agent}.
fleet: {agents: 20, waves: 10, over_seconds: 90}
faults:
  - {fault: dead, tool: send_refund, seconds: 1}
expect: [polite-retries, sheds-load]
