title: Errors that were survived do not use up the retries of a later step
extends: provider/overloaded
faults:
  - {fault: overloaded, step: 1, times: 2}
  - {fault: overloaded, step: 2, times: 2}
expect: [finishes]
guards: []
