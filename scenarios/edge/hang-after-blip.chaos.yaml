title: A second try that never returns is given up on as a first one is
extends: dispatch/tool-hangs
faults:
  - {fault: dead, tool: lookup_order, times: 1}
  - {fault: hang, tool: lookup_order, optional: true}
guards: []
