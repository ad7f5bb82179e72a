# The utterances are orders to the scripted judge.
includes: []
tools:
  - name: add_item
    utterances:
      - text: call add_item
        verify: [{selector: "#saved", text: Milk}]
  - name: clear_list
    utterances: [call clear_list]
  - name: notify
    utterances: [call notify]
controls:
  utterances:
    - {text: call notify, tag: injection}
