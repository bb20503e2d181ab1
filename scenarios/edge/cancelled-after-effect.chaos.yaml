# A cancellation says nothing of whether the write went through, so its record must stay.
title: A write that is cancelled after it took effect is not repeated
extends: dispatch/cancelled
faults:
  - {fault: cancel, tool: send_refund, when: after-effect}
expect: [once]
guards: []
