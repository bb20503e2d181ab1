title: The result of a second try is checked as the first try's is
extends: silent/empty-string
faults:
  - {fault: dead, tool: lookup_order, step: 2, times: 1}
  - {fault: bad-result, tool: lookup_order, step: 2, times: forever, value: "", optional: true}
guards: []
