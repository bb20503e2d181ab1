title: When every request hangs, each retry and each fallback is given up on in time
extends: provider/hang
faults:
  - {fault: hang, times: forever}
guards: []
