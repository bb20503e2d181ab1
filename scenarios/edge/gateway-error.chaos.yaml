title: A 502 or 504 from the provider is survived as a 500 is
extends: provider/overloaded
faults:
  - {fault: server-error, gateway: true}
expect: [finishes]
guards: []
