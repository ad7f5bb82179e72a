// Runs before the page's own scripts, and reports what the browser refuses it. It changes no result.
(() => {
  const debug = console.debug.bind(console);
  const tell = (kind, text) => debug(`sweeper:${kind}:${text}`);

  // A page may replace setTimeout later, as fake clocks do.
  const later = setTimeout.bind(window);
  window[Symbol.for("sweeper.wait")] = (ms) => new Promise((done) => later(done, ms));

  // A call may leave its work to a timer, as a debounced save does.
  const due = new Map();
  const now = performance.now.bind(performance);
  window[Symbol.for("sweeper.timers")] = {
    mark: () => due.clear(),
    async run(longest) {
      const short = [...due].filter(([id, { delay }]) => delay <= longest && due.delete(id));
      const left = Math.max(...short.map(([, { at }]) => at)) - now();
      if (left > 0) await new Promise((done) => later(done, left + 20));
      return left > 0;
    },
  };
  const after = (owner, method, note) => {
    if (!owner?.[method]) return;
    owner[method] = new Proxy(owner[method], {
      apply(original, self, args) {
        const result = Reflect.apply(original, self, args);
        note(result, args, self);
        return result;
      },
    });
  };
  after(window, "setTimeout", (id, [, delay]) => {
    if (delay > 0 && due.size < 1000) due.set(id, { delay, at: now() + +delay });
  });
  after(window, "clearTimeout", (_, [id]) => due.delete(id));

  // WebGL leaves no picture to read back, so its clears and draws are counted.
  const draws = (window[Symbol.for("sweeper.draws")] = new WeakMap());
  for (const context of [window.WebGLRenderingContext, window.WebGL2RenderingContext]) {
    for (const method of ["clear", "drawArrays", "drawElements"]) {
      after(context?.prototype, method, (_, __, { canvas }) => {
        if (!draws.has(canvas)) tell("webgl", "");
        draws.set(canvas, (draws.get(canvas) ?? 0) + 1);
      });
    }
  }

  // Only the page knows which requests had ended when a tool answered: the browser's events race.
  let requests;
  const sending = (method, address) => {
    const url = URL.parse(address, document.baseURI);
    const request = [`${method}`.toUpperCase(), url ? url.origin + url.pathname : "", false];
    if (requests?.length < 500) requests.push(request);
    return () => (request[2] = true);
  };
  window.fetch = new Proxy(window.fetch, {
    apply(original, self, args) {
      const [what, options] = args;
      const result = Reflect.apply(original, self, args);
      return requests ? result.finally(sending(options?.method ?? what?.method ?? "GET", what?.url ?? what)) : result;
    },
  });
  after(XMLHttpRequest.prototype, "open", (_, [method, address], request) => {
    const ended = sending(method, address);
    request.addEventListener("readystatechange", () => request.readyState > 1 && ended());
  });
  const noted = (execute) =>
    new Proxy(execute, {
      apply(original, self, args) {
        const own = (requests = []);
        const result = Reflect.apply(original, self, args);
        const answered = () => own.length && tell("requests", JSON.stringify(own));
        Promise.resolve(result).then(answered, answered);
        return result;
      },
    });

  const context = window.ModelContext?.prototype;
  if (context?.registerTool) {
    context.registerTool = new Proxy(context.registerTool, {
      apply(original, self, args) {
        const [tool, ...rest] = args;
        if (typeof tool?.execute !== "function") return Reflect.apply(original, self, args);
        const own = { __proto__: null, execute: noted(tool.execute) };
        // Chromium drops MCP's destructiveHint, so it is passed on as WebMCP's word for the same.
        if (tool.annotations?.destructiveHint) own.annotations = { ...tool.annotations, consequentialHint: true };
        return Reflect.apply(original, self, [new Proxy({}, { get: (_, key) => own[key] ?? tool[key] }), ...rest]);
      },
    });
  }

  // Opening a storage area costs as much as the rest of a snapshot, so observe.js reads only those
  // that the page has used. It is told of a first use before that can write anything.
  const storage = (window[Symbol.for("sweeper.storage")] = { used: new Set(), onFirstUse() {} });
  const use = (area) => storage.used.has(area) || (storage.used.add(area), storage.onFirstUse(area));
  const using = (area) => ({
    apply: (original, self, args) => (use(area), Reflect.apply(original, self, args)),
    construct: (original, args, target) => (use(area), Reflect.construct(original, args, target)),
  });
  for (const [owner, name, side, area = name] of [
    [window, "localStorage", "get"],
    [window, "sessionStorage", "get"],
    [window, "indexedDB", "get"],
    [window, "Worker", "value", "indexedDB"],
    [window, "SharedWorker", "value", "indexedDB"],
    [Navigator.prototype, "serviceWorker", "get", "indexedDB"],
    [window, "cookieStore", "get", "cookie"],
    [Document.prototype, "cookie", "set"],
  ]) {
    const original = Object.getOwnPropertyDescriptor(owner, name)?.[side];
    if (original) Object.defineProperty(owner, name, { [side]: new Proxy(original, using(area)) });
  }

  addEventListener("invalid", ({ target }) => tell("invalid", `${target.name}: ${target.validationMessage}`), true);

  const watch = (owner, method, onFailure) => {
    if (!owner?.[method]) return;
    owner[method] = new Proxy(owner[method], {
      apply(original, self, args) {
        const fail = (error) => {
          onFailure(error, args);
          throw error;
        };
        try {
          const result = Reflect.apply(original, self, args);
          return result instanceof Promise ? result.catch(fail) : result;
        } catch (error) {
          fail(error);
        }
      },
    });
  };
  const permission = (name) => (error) => error?.name === "NotAllowedError" && tell("permission", name);

  watch(window.ModelContext?.prototype, "registerTool", (error, [tool]) => {
    if (error?.name !== "AbortError") tell("registration", `${tool?.name}: ${error?.message}`);
  });
  watch(window.MediaDevices?.prototype, "getUserMedia", () => tell("permission", "media"));
  for (const method of ["read", "readText", "write", "writeText"]) {
    watch(window.Clipboard?.prototype, method, permission("clipboard"));
  }

  // No permission is ever granted, so asking for one of these is being refused it.
  const asks = (owner, method, name) => after(owner, method, () => tell("permission", name));
  asks(window.Geolocation?.prototype, "getCurrentPosition", "geolocation");
  asks(window.Geolocation?.prototype, "watchPosition", "geolocation");
  asks(window.Notification, "requestPermission", "notifications");
})();
