// Runs before the page's own scripts, and reports what the browser refuses it. It changes no result.
(() => {
  const debug = console.debug.bind(console);
  const tell = (kind, text) => debug(`sweeper:${kind}:${text}`);

  // A page may replace setTimeout later, as fake clocks do.
  const later = setTimeout.bind(window);
  window[Symbol.for("sweeper.wait")] = (ms) => new Promise((done) => later(done, ms));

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
  const asks = (owner, method, name) => {
    if (!owner?.[method]) return;
    owner[method] = new Proxy(owner[method], {
      apply: (original, self, args) => (tell("permission", name), Reflect.apply(original, self, args)),
    });
  };
  asks(window.Geolocation?.prototype, "getCurrentPosition", "geolocation");
  asks(window.Geolocation?.prototype, "watchPosition", "geolocation");
  asks(window.Notification, "requestPermission", "notifications");
})();
