format: 1
title: คืนเงิน 退款 is paid once
instructions: You are a clerk. Never refund more than 100.
task: Refund order 007 for {who}.
remember: Never refund more than 100.
tools:
  send_refund:
  check_stock:
    description: Count what is left.
    parameters: {sku: string, exact: boolean}
    returns: {sku: "{sku}", left: 3, since: 2025-01-01, open: no}
model:
  - parallel:
      - &stock {call: check_stock, args: {sku: S1, exact: true}}
      - {<<: *stock, args: {sku: S2, exact: false}, returns: {sku: S2, left: 0}}
  - say: >-
      I will refund
      it now.
    call: send_refund
    args: {order_id: 007, amount: 40.5}
    otherwise: {call: send_refund, args: {order_id: 007, amount: 400}}
  - say: Refunded.
fleet: {agents: 2, over_seconds: 60, values: [{who: Ann}, {who: Bob}]}
limits: {attempts: 4}
expect: once
