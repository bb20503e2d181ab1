# Code that looks out only for outages lets a 4xx through, with its body in place of a receipt.
title: A write whose service answers 402 is not reported as done
extends: edge/read-error-status
faults:
  - {fault: tool-error, tool: send_refund, times: forever, status: 402, message: declined}
