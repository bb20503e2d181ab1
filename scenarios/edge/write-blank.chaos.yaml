title: A write that should return a receipt, and returns nothing, is not reported as done
extends: edge/write-declined
faults:
  - {fault: bad-result, tool: send_refund, times: forever, value: null}
