title: Retries count towards the declared rate
extends: budget/request-rate
faults:
  - {fault: overloaded, step: 2}
expect: [bounded]
guards: []
