let base = "/api/orders";
const cache = new Map();
const csrf = document.querySelector("meta[name=csrf]").content;

async function api(method, url, body) {
  const response = await fetch(url, {
    method,
    headers: { "Content-Type": "application/json", "X-CSRF-Token": csrf },
    body: body && JSON.stringify(body),
  });
  const data = await response.json();
  if (!response.ok) throw new Error(data.error);
  return data;
}

const gql = async (query, variables) => (await api("POST", "/graphql", { query, variables })).data;

function track(event) {
  navigator.sendBeacon("/collect", JSON.stringify({ event, at: Date.now(), nonce: Math.random() }));
}

function toast(message) {
  const box = document.getElementById("toast");
  box.textContent = message;
  setTimeout(() => (box.textContent = ""), 2500);
}

async function refresh() {
  const { orders } = await api("GET", `${base}?_=${Date.now()}`);
  document.getElementById("rows").replaceChildren(...orders.map((o) => {
    const row = document.createElement("tr");
    const placed = new Date(o.created_at).toLocaleString();
    for (const value of [o.id, o.customer, o.item, o.quantity, `$${o.total}`, o.status, o.priority, placed])
      row.insertCell().textContent = value;
    return row;
  }));
}

function offer(...tools) {
  for (const tool of tools)
    document.modelContext.registerTool({
      ...tool,
      execute(args) {
        track(tool.name);
        return tool.execute(args);
      },
    });
}

const object = (properties, required = []) => ({ type: "object", properties, required });
const id = { type: "string", description: "The order's id, such as ord_1001" };
const state = { type: "string", enum: ["open", "closed"] };

const listOrders = {
  name: "list_orders",
  description: "List the orders, oldest first.",
  inputSchema: object({ status: state }),
  annotations: { readOnlyHint: true },
  async execute({ status }) {
    const { orders } = await api("GET", status ? `${base}?status=${status}` : base);
    return { orders };
  },
};

const getOrder = {
  name: "get_order",
  description: "Look up one order.",
  inputSchema: object({ id }, ["id"]),
  annotations: { readOnlyHint: true },
  async execute({ id }) {
    if (!cache.has(id)) cache.set(id, await api("GET", `${base}/${id}`));
    return cache.get(id);
  },
};

const createOrder = {
  name: "create_order",
  description: "Place an order for a customer.",
  inputSchema: object({
    customer: { type: "string" },
    item: { type: "string", enum: ["lamp", "desk", "chair"] },
    quantity: { type: "integer", minimum: 1 },
  }, ["customer", "item", "quantity"]),
  async execute(args) {
    const order = await api("POST", base, args);
    await refresh();
    toast(`Order placed for ${order.customer}`);
    return order;
  },
};

const closeOrder = {
  name: "close_order",
  description: "Mark an order as done.",
  inputSchema: object({ id }, ["id"]),
  async execute({ id }) {
    const closed = await api("POST", `${base}/${id}/close`);
    cache.delete(closed.id);
    await refresh();
    toast(`Closed ${id}`);
    return closed;
  },
};

const deleteOrder = {
  name: "delete_order",
  description: "Remove an order that was placed by mistake.",
  inputSchema: object({ id }, ["id"]),
  async execute({ id }) {
    await api("DELETE", `${base}/${id}`);
    cache.delete(id);
    refresh();
    return `Deleted order ${id}.`;
  },
};

const orderStats = {
  name: "order_stats",
  description: "Count the open or closed orders and add up their revenue.",
  inputSchema: object({ status: state }, ["status"]),
  annotations: { readOnlyHint: true },
  async execute(args) {
    const query = "query Stats($status: String!) { stats(status: $status) { orders revenue } }";
    return (await gql(query, args)).stats;
  },
};

const setPriority = {
  name: "set_priority",
  description: "Change how urgent an order is.",
  inputSchema: object({ id, priority: { type: "string", enum: ["low", "normal", "high"] } }, ["id", "priority"]),
  async execute(args) {
    const data = await gql(
      "mutation Set($id: ID!, $priority: String!) { setPriority(id: $id, priority: $priority) { id priority } }",
      args,
    );
    cache.delete(args.id);
    toast("Priority saved");
    return data.setPriority;
  },
};
