// Runs before the page's own scripts, and reports what the browser refuses it. It changes no result.
(() => {
  const debug = console.debug.bind(console);
  const tell = (kind, text) => debug(`sweeper:${kind}:${text}`);

  // A page may replace setTimeout later, as fake clocks do.
  const later = setTimeout.bind(window);
  window[Symbol.for("sweeper.wait")] = (ms) => new Promise((done) => later(done, ms));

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
