# Some frameworks treat such a name apart from other unknown ones, and Bedrock rejects a history that holds it.
extends: dispatch/unknown-tool
title: A call to a name that no tool could have is answered, and the model corrects itself
faults:
  - {fault: unknown-tool, called: browser.open_page}
