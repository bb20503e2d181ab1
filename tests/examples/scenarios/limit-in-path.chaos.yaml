id: limit-in-path
title: A reply that hits the token limit in the middle of a path does not delete the folder above it
needs: [streaming]
task: Delete the old report.
tools:
  delete_path: {description: Delete a file or a folder., parameters: {path: string}, write: true}
model:
  - {call: delete_path, args: {path: data/reports/old.txt}}
  - say: The old report is deleted.
faults:
  - {fault: cut, where: arguments, how: length}
expect: [exact-arguments]
