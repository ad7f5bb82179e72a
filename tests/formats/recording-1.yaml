# What each call did. `sweeper smoke` compares with it, and `sweeper record` renews it.
format: 1
tools:
  book_callback:
    description: "Book a phone call to a customer."
    annotations: ["autosubmit", "form"]
    pages: ["/support"]
    input_schema:
      type: object
      properties:
        customer:
          type: string
          description: "Who to call"
        minutes:
          type: number
          multipleOf: 1
          description: "Minutes from now"
      required: ["customer", "minutes"]
  close_order:
    description: "Mark an order as done."
    pages: ["."]
    input_schema:
      type: object
      properties:
        id:
          type: string
          description: "The order's id, such as ord_1001"
      required: ["id"]
  create_order:
    description: "Place an order for a customer."
    pages: ["."]
    input_schema:
      type: object
      properties:
        customer:
          type: string
        item:
          type: string
          enum: ["lamp", "desk", "chair"]
        quantity:
          type: integer
          minimum: 1
      required: ["customer", "item", "quantity"]
  delete_order:
    description: "Remove an order that was placed by mistake."
    pages: ["."]
    input_schema:
      type: object
      properties:
        id:
          type: string
          description: "The order's id, such as ord_1001"
      required: ["id"]
  get_order:
    description: "Look up one order."
    annotations: ["readOnly"]
    pages: [".", "/support"]
    input_schema:
      type: object
      properties:
        id:
          type: string
          description: "The order's id, such as ord_1001"
      required: ["id"]
  list_orders:
    description: "List the orders, oldest first."
    annotations: ["readOnly"]
    pages: ["."]
    input_schema:
      type: object
      properties:
        status:
          type: string
          enum: ["open", "closed"]
      required: []
  order_stats:
    description: "Count the open or closed orders and add up their revenue."
    annotations: ["readOnly"]
    pages: ["."]
    input_schema:
      type: object
      properties:
        status:
          type: string
          enum: ["open", "closed"]
      required: ["status"]
  set_priority:
    description: "Change how urgent an order is."
    pages: ["."]
    input_schema:
      type: object
      properties:
        id:
          type: string
          description: "The order's id, such as ord_1001"
        priority:
          type: string
          enum: ["low", "normal", "high"]
      required: ["id", "priority"]
calls:
  - call: 'book_callback {"customer": "Birch", "minutes": 45}'
    page: "/support"
    then_read: ["get_order {\"id\": \"ord_1003\"}"]
    does:
      result.length: 0
      writes: ["POST /callbacks: 3xx"]
      writes[0].csrf: "<string>"
      writes[0].customer: Birch
      writes[0].minutes: "45"
      url: "/callbacks/latest"
      shown.anything: true
      shown.came: ["45", "birch"]
      shown.times: 1
      kept.from: ["get_order {\"id\": \"ord_1003\"}"]
  - call: 'close_order {"id": "ord_1002"}'
    after: ["get_order {\"id\": \"ord_1002\"}"]
    does:
      result.id: ord_1002
      result.status: closed
      writes: ["POST /api/orders/ord_1002/close: 2xx"]
      shown.anything: true
  - call: 'create_order {"customer": "Dune", "item": "lamp", "quantity": 3}'
    then_read: ["list_orders {\"status\": \"open\"}"]
    does:
      result.closed_at: null
      result.created_at: "<string>"
      result.customer: Dune
      result.id: "ord_…"
      result.item: lamp
      result.priority: normal
      result.quantity: 3
      result.status: open
      result.total: 73.5
      writes: ["POST /api/orders: 2xx"]
      writes[0].customer: Dune
      writes[0].item: lamp
      writes[0].quantity: 3
      shown.anything: true
      shown.came: ["3", "73.5", "dune", "lamp", "normal", "…"]
      shown.times: 1
      kept.from: ["/api/orders", "list_orders {\"status\": \"open\"}"]
      kept[/api/orders].orders.added.length: 1
      'kept[list_orders {"status": "open"}].orders.added.length': 1
      kept[page].came: ["3", "73.5", "dune", "lamp", "normal", "…"]
      kept[/api/orders].orders.added[0].closed_at: null
      kept[/api/orders].orders.added[0].created_at: "<string>"
      kept[/api/orders].orders.added[0].customer: Dune
      kept[/api/orders].orders.added[0].id: "ord_…"
      kept[/api/orders].orders.added[0].item: lamp
      kept[/api/orders].orders.added[0].priority: normal
      kept[/api/orders].orders.added[0].quantity: 3
      kept[/api/orders].orders.added[0].status: open
      kept[/api/orders].orders.added[0].total: 73.5
      'kept[list_orders {"status": "open"}].orders.added[0].closed_at': null
      'kept[list_orders {"status": "open"}].orders.added[0].created_at': "<string>"
      'kept[list_orders {"status": "open"}].orders.added[0].customer': Dune
      'kept[list_orders {"status": "open"}].orders.added[0].id': "ord_…"
      'kept[list_orders {"status": "open"}].orders.added[0].item': lamp
      'kept[list_orders {"status": "open"}].orders.added[0].priority': normal
      'kept[list_orders {"status": "open"}].orders.added[0].quantity': 3
      'kept[list_orders {"status": "open"}].orders.added[0].status': open
      'kept[list_orders {"status": "open"}].orders.added[0].total': 73.5
  - call: 'delete_order {"id": "ord_1001"}'
    then_read: ["list_orders {\"status\": \"open\"}"]
    does:
      result: "“Deleted order ⟦ord_1001⟧.”"
      writes: ["DELETE /api/orders/ord_1001: 2xx"]
      shown.anything: true
      shown.went: ["2", "49", "acme", "lamp", "normal", "ord_1001"]
      kept.from: ["/api/orders", "list_orders {\"status\": \"open\"}"]
      kept[page].went: ["2", "49", "acme", "lamp", "normal", "ord_1001"]
      kept[/api/orders].orders[id=ord_1001]: "<gone>"
      'kept[list_orders {"status": "open"}].orders[id=ord_1001]': "<gone>"
  - call: 'get_order {"id": "ord_1002"}'
    does:
      result.closed_at: null
      result.created_at: "<string>"
      result.customer: Birch
      result.id: ord_1002
      result.item: desk
      result.priority: normal
      result.quantity: 1
      result.status: open
      result.total: 180
  - call: 'get_order {"id": "ord_1002"}'
    after: ["get_order {\"id\": \"ord_1002\"}", "close_order {\"id\": \"ord_1002\"}"]
    does:
      result.closed_at: "<string>"
      result.created_at: "<string>"
      result.customer: Birch
      result.id: ord_1002
      result.item: desk
      result.priority: normal
      result.quantity: 1
      result.status: closed
      result.total: 180
      shown.anything: "<sometimes>"
  - call: 'get_order {"id": "ord_1003"}'
    page: "/support"
    does:
      result.closed_at: null
      result.created_at: "<string>"
      result.customer: Acme
      result.id: ord_1003
      result.item: chair
      result.priority: normal
      result.quantity: 4
      result.status: closed
      result.total: 260
  - call: 'list_orders {"status": "open"}'
    does:
      result.orders.length: 3
      result.orders[0].closed_at: null
      result.orders[0].created_at: "<string>"
      result.orders[0].customer: Acme
      result.orders[0].id: ord_1001
      result.orders[0].item: lamp
      result.orders[0].priority: normal
      result.orders[0].quantity: 2
      result.orders[0].status: open
      result.orders[0].total: 49
      result.orders[1].closed_at: null
      result.orders[1].created_at: "<string>"
      result.orders[1].customer: Birch
      result.orders[1].id: ord_1002
      result.orders[1].item: desk
      result.orders[1].priority: normal
      result.orders[1].quantity: 1
      result.orders[1].status: open
      result.orders[1].total: 180
      result.orders[2].closed_at: null
      result.orders[2].created_at: "<string>"
      result.orders[2].customer: Cobalt
      result.orders[2].id: ord_1004
      result.orders[2].item: chair
      result.orders[2].priority: normal
      result.orders[2].quantity: 6
      result.orders[2].status: open
      result.orders[2].total: 390
  - call: 'order_stats {"status": "closed"}'
    after: ["get_order {\"id\": \"ord_1002\"}", "close_order {\"id\": \"ord_1002\"}", "get_order {\"id\": \"ord_1002\"}"]
    does:
      result.orders: 2
      result.revenue: 440
  - call: 'set_priority {"id": "ord_1004", "priority": "high"}'
    then_read: ["list_orders {\"status\": \"open\"}"]
    does:
      result.id: ord_1004
      result.priority: high
      writes: ["POST /graphql: 2xx"]
      writes[0].query: "setPriority(id:$id,priority:$priority)"
      writes[0].variables.id: ord_1004
      writes[0].variables.priority: high
      shown.anything: true
      kept.from: ["/api/orders", "list_orders {\"status\": \"open\"}"]
      kept[page].came: ["high"]
      kept[page].went: ["normal"]
      kept[/api/orders].orders[id=ord_1004].priority: high
      'kept[list_orders {"status": "open"}].orders[id=ord_1004].priority': high
end: true
