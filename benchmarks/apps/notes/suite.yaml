subject: {name: notes}
tools:
  - name: search_notes
    utterances:
      - {id: search, text: "Which notes mention bread?", expectedArgs: {query: bread}}
  - name: add_note
    utterances:
      - id: add
        text: Make a note called Dentist that says Ask about the crown
        expectedArgs: {title: Dentist, body: Ask about the crown}
  - name: remove_note
    setup: {seedCall: {tool: add_note, args: {title: Scratch, body: Nothing much}}}
    utterances:
      - {id: remove, text: Throw away Scratch, expectedArgs: {title: Scratch}}
  - name: sort_notes
    utterances:
      - {id: sort, text: Put my notes in alphabetical order, expectedArgs: {by: title}}
  - name: open_note
    utterances:
      - {id: open, text: Show my Trip note, expectedArgs: {title: Trip}}
  - name: count_words
    utterances:
      - {id: count, text: "How many words have I written?", expectedArgs: {}}
journeys:
  - id: add-and-find
    text: Make a note called Bakery that says Order bread, then find all notes about bread
    expectedCall:
      - {functionName: add_note, arguments: {title: Bakery, body: Order bread}}
      - {functionName: search_notes, arguments: {query: bread}}
