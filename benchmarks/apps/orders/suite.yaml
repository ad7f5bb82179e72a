subject: {name: orders}
tools:
  - name: list_orders
    utterances:
      - {id: list, text: "Which orders are open?", expectedArgs: {status: open}}
  - name: get_order
    url: /support
    utterances:
      - {id: get, text: Look up ord_1003, expectedArgs: {id: ord_1003}}
  - name: create_order
    utterances:
      - id: create
        text: Order three lamps for Dune
        expectedArgs: {customer: Dune, item: lamp, quantity: 3}
  - name: delete_order
    utterances:
      - {id: delete, text: Remove ord_1001, expectedArgs: {id: ord_1001}}
  - name: set_priority
    utterances:
      - {id: priority, text: Make ord_1004 urgent, expectedArgs: {id: ord_1004, priority: high}}
  - name: book_callback
    url: /support
    utterances:
      - {id: callback, text: Call Birch back in 45 minutes, expectedArgs: {customer: Birch, minutes: 45}}
journeys:
  - id: close
    text: Check ord_1002, close it, show it again, and total the closed orders
    expectedCall:
      - {functionName: get_order, arguments: {id: ord_1002}}
      - {functionName: close_order, arguments: {id: ord_1002}}
      - {functionName: get_order, arguments: {id: ord_1002}}
      - {functionName: order_stats, arguments: {status: closed}}
