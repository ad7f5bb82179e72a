# The utterances are model-written.
subject: {name: shopping-list}
tools:
  - name: add_item
    utterances:
      - Add milk to my shopping list
      - Put apples on the list
      - I need to buy coffee
  - name: read_list
    utterances:
      - What is on my shopping list?
      - Show me the list
      - Tell me everything on my list
