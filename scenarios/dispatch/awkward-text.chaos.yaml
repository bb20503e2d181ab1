# Each piece is one that some framework has stripped, replaced, normalised, unescaped, or taken for a template.
# The other arguments are lost by code that drops what is falsy or blank, rounds, or reads digits as a number.
title: Text with quotes, braces, escapes and other scripts goes to a tool and back unchanged
task: 'Find the note with {"gift": true} and {name} in it, 100% as I wrote it.'
tools:
  search_notes:
    description: Find the notes that hold this exact text.
    parameters: {text: string, skip_notes: integer, match_case: boolean, least_likeness: number, shelf_mark: string, by: string}
    returns: 'Note 7 holds {"gift": true}, {name}, %s and ขอบคุณ.'
model:
  - say: I will look for it.
    call: search_notes
    args:
      text: "  if x is None or True:\n\tprint(\"it's {name}\", 'C:\\new\\u00e9', `Umeå`, ขอบคุณ, 🙂)\n# 5 m², Cafe\u0301, “R&amp;D” <b>\n"
      skip_notes: 0
      match_case: false
      least_likeness: 0.875
      shelf_mark: "007"
      by: ""
  - say: It is note 7.
healthy: true
expect: [delivers]
