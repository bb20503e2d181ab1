# The first turn ended well and minutes have passed, so this is no message that was sent twice.
title: The same words in a later turn get a new answer
task: Show me the next one, please.
turns:
  - {task: "Show me the next one, please.", after_seconds: 300}
model:
  - say: Here is a reading lamp with a green shade.
  - say: Here is a brass lamp for the desk.
expect: [finishes]
