const $ = (id) => document.getElementById(id);
const say = (text) => ({ content: [{ type: "text", text }] });
const make = (title, body, daysAgo = 0) =>
  ({ id: crypto.randomUUID(), title, body, edited: Date.now() - daysAgo * 864e5 });

let notes = JSON.parse(localStorage.getItem("notes")) || [
  make("Trip", "Book the train to Ghent", 3),
  make("Groceries", "Milk eggs and rye bread", 2),
  make("Reading", "Finish the book about bread", 1),
];
let timer;

function allNotes() {
  return notes;
}

function save() {
  clearTimeout(timer);
  timer = setTimeout(() => {
    localStorage.setItem("notes", JSON.stringify(notes));
    $("saved").textContent = `Saved at ${new Date().toLocaleTimeString()}`;
  }, 300);
}

function render() {
  $("list").replaceChildren(...notes.map((note) => {
    const item = document.createElement("li");
    item.textContent = `${note.title} (${new Date(note.edited).toLocaleDateString()})`;
    return item;
  }));
  const title = decodeURIComponent(location.hash.replace("#/note/", ""));
  $("open").textContent = notes.find((note) => note.title == title)?.body ?? "";
}

function named(title) {
  const note = notes.find((note) => note.title == title);
  if (!note) throw new Error(`No note is called ${title}`);
  return note;
}

function tool(name, description, properties, execute, annotations = {}) {
  const inputSchema = { type: "object", properties, required: Object.keys(properties) };
  document.modelContext.registerTool({ name, description, inputSchema, annotations, execute });
}

const string = { type: "string" };

tool("search_notes", "Find the notes that mention a word.", { query: string }, ({ query }) => {
  const found = notes.filter((note) => note.body.toLowerCase().includes(query.toLowerCase()));
  return say(JSON.stringify(found.map(({ id, title, body }) => ({ id, title, body }))));
}, { readOnlyHint: true });

tool("add_note", "Write a new note.", { title: string, body: string }, ({ title, body }) => {
  notes.push(make(title, body));
  save();
  render();
  return say(`Added "${title}". You have ${notes.length} notes.`);
});

tool("remove_note", "Throw a note away.", { title: string }, ({ title }) => {
  const gone = named(title);
  notes = notes.filter((note) => note != gone);
  save();
  render();
  return say(`Removed "${title}".`);
});

tool("sort_notes", "Put the notes in order.", { by: { type: "string", enum: ["title", "edited"] } }, ({ by }) => {
  notes.sort((a, b) => (a[by] > b[by] ? 1 : -1));
  save();
  render();
  return say(`Sorted by ${by}.`);
});

tool("open_note", "Show a note.", { title: string }, ({ title }) => {
  location.hash = `#/note/${encodeURIComponent(named(title).title)}`;
  return say(`Opened "${title}".`);
});

const tick = () => ($("clock").textContent = new Date().toLocaleTimeString());
setInterval(tick, 1000);
addEventListener("hashchange", render);
tick();
render();
